"""Running a site and its web server until a signal ends them."""

import ipaddress
import logging
import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import uvicorn

from maskwatch.core.errors import ConfigError
from maskwatch.core.phrases import counted
from maskwatch.service.config import Config
from maskwatch.service.site import Site
from maskwatch.service.web.app import build
from maskwatch.service.web.keys import VARIABLE, Keys

LEAST_TOKEN = 16

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    site: Site

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.site.stream.publish(None)  # else each stream would be waited for
        await super().shutdown(sockets)


def _listen(config: Config, keys: Keys) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(config.host, config.port, type=socket.SOCK_STREAM)[0]
        if not ipaddress.ip_address(address[0]).is_loopback and len(keys.token) < LEAST_TOKEN:
            raise ConfigError(f"a token that guards {config.host} needs at least {LEAST_TOKEN} characters")
        listener = socket.create_server(address, family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        advice = "choose another --host or --port"
        raise ConfigError(
            f"cannot listen on {config.host} port {config.port}: {str(cause).lower()}; {advice}"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(config: Config, data: Path) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("maskwatch").setLevel(logging.INFO)
    site = Site(config, data)
    keys = Keys(data)
    settings = uvicorn.Config(
        build(site, keys), log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=2
    )
    server = _Server(settings)
    server.site = site
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises the signal again once it has stopped
    with suppress(KeyboardInterrupt), _listen(config, keys) as listener, site.running():
        host, port = listener.getsockname()[:2]
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        log.info("Watching %s, with data in %s. Open %s", counted(len(site.feeds), "camera"), data, address)
        if keys.file and sys.stderr.isatty():  # never into a log file
            log.info("Sign in with the token %s", keys.token)
        else:
            log.info("The token is in %s", keys.file or VARIABLE)
        server.run([listener])
