"""Keeping the passwords in addresses out of sight."""

import re

# A password runs to the last @, because people type @, / and # in them as they are.
LOGIN = re.compile(r"^\s*(?:[a-z][a-z0-9+.-]+:/+)?+[^:]*?(?::|%3A)(.*)@", re.IGNORECASE | re.DOTALL)
_FIELD = re.compile(
    r"(?:(?:pass|pw|token|key|secret|auth|sig|credential)[\w-]*|[?&;](?:p|pas))(?:=|%3D)([^&]*)", re.IGNORECASE
)
_ADDRESS = re.compile(r"^\s*[a-z][a-z0-9+.-]+:/|^[^/\\:]{2,}:.*@", re.IGNORECASE | re.DOTALL)


def redact(source: str) -> str:
    """A source's name as it may be shown. An address with a slash or its scheme missing still counts as one."""
    if not _ADDRESS.match(source):
        return source
    shown, done = "", 0
    for start, end in sorted(match.span(1) for pattern in (LOGIN, _FIELD) for match in pattern.finditer(source)):
        if start > done:
            shown += source[done:start] + "***"
        done = max(done, end)
    return shown + source[done:]
