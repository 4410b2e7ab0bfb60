"""Names of live sources."""

import os
import re
from urllib.parse import quote, unquote_to_bytes

from maskwatch.core.secrets import LOGIN

_URL = re.compile(r"\s*[a-z][a-z0-9+.-]+://", re.IGNORECASE)


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def is_webcam(source: str) -> bool:
    """A number, unless a file has that name; or a Linux video device."""
    return source.startswith(("/dev/video", "/dev/v4l/")) or (source.isdecimal() and not os.path.lexists(source))


def is_live(source: str) -> bool:
    return is_url(source) or is_webcam(source)


def for_ffmpeg(url: str) -> str:
    """Percent-encodes a password that was typed as it is. Otherwise a part of it would be looked up as a host."""
    scheme, rest = url.strip().split("://", 1)
    url = f"{scheme.lower()}://{rest}"
    if re.match(r"(\[[^\]]*\]|[^:/@]*)(:\d+)?/", rest) or not (login := LOGIN.match(url)):
        return url  # any @ lies in the path
    return f"{url[: login.start(1)]}{quote(unquote_to_bytes(login[1]), safe='')}@{url[login.end() :]}"
