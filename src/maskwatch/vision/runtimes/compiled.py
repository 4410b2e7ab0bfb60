"""A cache of compiled models on disk. If it is missing, damaged or unwritable, only time is lost."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

MOST_BYTES = 200_000_000
_CHECK_BYTES = hashlib.sha256().digest_size
_UNUSABLE = (OSError, RuntimeError)
"""The second is for a user with no home folder."""


def _path(key: str) -> Path:
    return user_cache_path("maskwatch", appauthor=False) / "compiled" / hashlib.sha256(key.encode()).hexdigest()


def recall(key: str) -> bytes | None:
    """What was last kept under a key, if it is still whole."""
    try:
        stored = _path(key).read_bytes()
    except _UNUSABLE:
        return None
    content = stored[_CHECK_BYTES:]
    return content if hashlib.sha256(content).digest() == stored[:_CHECK_BYTES] else None


def keep(key: str, content: bytes) -> None:
    """Stores it for this user alone, and drops the oldest entries past `MOST_BYTES`."""
    with suppress(*_UNUSABLE):
        path = _path(key)
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        handle, partial = tempfile.mkstemp(dir=path.parent)
        try:
            with open(handle, "wb") as file:
                file.write(hashlib.sha256(content).digest() + content)
            os.replace(partial, path)
        finally:
            Path(partial).unlink(missing_ok=True)
        total = 0
        for entry in sorted(os.scandir(path.parent), key=lambda entry: -entry.stat().st_mtime):
            if (total := total + entry.stat().st_size) > MOST_BYTES:
                os.unlink(entry)
