"""Names of live sources, and keeping their passwords out of sight."""

import os
import re
from urllib.parse import quote, unquote_to_bytes

_URL = re.compile(r"\s*[a-z][a-z0-9+.-]+://", re.IGNORECASE)
# A password runs to the last @, because people type @, / and # in them as they are.
_LOGIN = re.compile(r"^(\s*(?:[a-z][a-z0-9+.-]+:/+)?[^:/]*:)(?![/\\]/)(.*)@", re.IGNORECASE | re.DOTALL)
_SECRET = re.compile(r"((?:pass|pwd|pas\b|token|key|secret|auth|sig|credential)[\w-]*(?:=|%3D))[^&]*", re.IGNORECASE)


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def is_webcam(source: str) -> bool:
    """A number, unless a file has that name; or a Linux video device."""
    return source.startswith(("/dev/video", "/dev/v4l/")) or (source.isdecimal() and not os.path.lexists(source))


def is_live(source: str) -> bool:
    return is_url(source) or is_webcam(source)


def redact(source: str) -> str:
    """A source's name as it may be shown. What is no file may be a mistyped URL, so it is treated as one."""
    if os.path.lexists(source):
        return source
    return _SECRET.sub(r"\1***", _LOGIN.sub(r"\1***@", source))


def for_ffmpeg(url: str) -> str:
    """Percent-encodes a password that was typed as it is. Otherwise a part of it would be looked up as a host."""
    scheme, rest = url.strip().split("://", 1)
    url = f"{scheme.lower()}://{rest}"
    if re.match(r"(\[[^\]]*\]|[^:/@]*)(:\d+)?/", rest) or not (login := _LOGIN.match(url)):
        return url  # any @ lies in the path
    return f"{login[1]}{quote(unquote_to_bytes(login[2]), safe='')}@{url[login.end() :]}"
