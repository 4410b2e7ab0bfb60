"""The token, and the keys that follow from it: browsers' sessions and door screens' links."""

import hmac
import os
import secrets
import time
from pathlib import Path

from maskwatch.core.errors import ConfigError

VARIABLE = "MASKWATCH_TOKEN"
SESSION_SECONDS = 30 * 86400


def _kept_secret(path: Path) -> str:
    """What the file holds; a new secret if it is missing or empty."""
    path.touch(0o600)
    path.chmod(0o600)
    try:
        if not path.read_text("utf-8-sig").strip():
            path.write_text(secrets.token_urlsafe(32) + "\n")
        return path.read_text("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text: save it as UTF-8, or delete it") from error


def same(given: str, true: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), true.encode())


class Keys:
    """A random salt joins the token, so that a door's link is no help in guessing a weak one."""

    def __init__(self, folder: Path) -> None:
        given = os.environ.get(VARIABLE, "").strip()
        self.file = None if given else folder / "token"
        self.token = _kept_secret(self.file) if self.file else given
        if not (self.token.isascii() and self.token.isprintable()):
            raise ConfigError(f"{self.file or VARIABLE}: the token must be one line of ASCII, to fit in a header")
        self._key = f"{_kept_secret(folder / 'salt')} {self.token}".encode()

    def _sign(self, text: str) -> str:
        return hmac.new(self._key, text.encode(errors="replace"), "sha256").hexdigest()[:32]

    def door(self, camera: str) -> str:
        return self._sign(f"door {camera}")

    def new_session(self) -> str:
        end = int(time.time()) + SESSION_SECONDS
        return f"{end}.{self._sign(f'session {end}')}"

    def is_session(self, cookie: str) -> bool:
        end, _, signature = cookie.partition(".")
        return same(signature, self._sign(f"session {end}")) and int(end) > time.time()
