"""`maskwatch serve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from maskwatch.cli import options
from maskwatch.core.policy import Policy


def serve(
    sources: Annotated[
        list[str] | None,
        Argument(metavar="SOURCE", help="rtsp:// or http:// addresses, webcams' numbers, or videos to loop."),
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", exists=True, dir_okay=False, help="A site's settings, in TOML.")
    ] = None,
    port: Annotated[int | None, Option(metavar="N", min=0, max=65535, help="The HTTP port.  [default: 8470]")] = None,
    host: Annotated[str | None, Option(metavar="ADDRESS", help="Where to listen.  [default: 127.0.0.1]")] = None,
    data: options.Data = None,
    policy: Annotated[Policy | None, Option(case_sensitive=False, help="Which masks pass at each SOURCE.")] = None,
    gate: Annotated[bool, Option("--gate", help="Give each SOURCE a gate and a door screen.")] = False,
    identify: options.Identify = False,
    embedder: options.Embedder = None,
    model: options.Model = None,
) -> None:
    """Watch cameras, with a dashboard, an API, MQTT and webhooks.

    The token is MASKWATCH_TOKEN, or else the file `token` in the data folder, which the first start makes.
    """
    with options.needs_extra("service"):
        from maskwatch.service import server
        from maskwatch.service.config_file import read_config

    if not sources and (gate or identify or (config and policy)):
        raise BadParameter("--policy, --gate and --identify apply to each SOURCE; name one, or set them in a config")
    site = {"host": host, "port": port, "model": model, "embedder": embedder, "policy": None if config else policy}
    settings = read_config(
        config,
        sources or [],
        {"policy": policy, "gate": gate, "identify": identify},
        {k: v for k, v in site.items() if v is not None},
    )
    options.share_cores(None, 1)
    server.serve(settings, options.data_folder(data))
