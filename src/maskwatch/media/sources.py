"""From the files, folders and patterns that a user names to a list of files."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from maskwatch.media.addresses import is_live
from maskwatch.media.photos import SUFFIXES

VIDEO_SUFFIXES = frozenset(
    {
        ".mp4",
        ".m4v",
        ".mov",
        ".mkv",
        ".webm",
        ".avi",
        ".ts",
        ".ogv",
        ".asf",
        ".264",
        ".hevc",
        ".mts",
        ".m2ts",
        ".mpg",
        ".mpeg",
        ".wmv",
        ".flv",
        ".3gp",
        ".mjpeg",
        ".mjpg",
        ".h264",
        ".h265",
    }
)


def is_video(source: str) -> bool:
    """Whether a source's name says that it is a video or a camera."""
    return os.path.splitext(source)[1].lower() in VIDEO_SUFFIXES or is_live(source)


def is_media(path: str | Path) -> bool:
    """Whether a file's name says that it is a photo or a video."""
    return os.path.splitext(path)[1].lower() in SUFFIXES | VIDEO_SUFFIXES


def _is_wanted(path: str) -> bool:
    special = os.path.exists(path) and not os.path.isfile(path)  # reading a pipe would wait for ever
    return is_media(path) and not os.path.basename(path).startswith(".") and not special


def _walk(folder: str, leave_out: Path | None, above: frozenset[str] = frozenset()) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above or (above and Path(real) == leave_out):
        return
    try:
        entries = sorted((entry.path, entry.is_dir()) for entry in os.scandir(folder) if not entry.name.startswith("."))
    except OSError:
        yield folder  # reading it reports the cause
        return
    for path, is_folder in entries:
        if is_folder:
            yield from _walk(path, leave_out, above | {real})
        elif _is_wanted(path):
            yield path


def _matches(pattern: str) -> list[str]:
    """Folders that exist are taken as typed, so that `shift [2]/*.jpg` works."""
    whole = Path(os.path.expanduser(pattern))
    root = next((parent for parent in whole.parents if os.path.isdir(parent)), Path())
    return sorted(str(root / match) for match in glob.glob(str(whole.relative_to(root)), root_dir=root, recursive=True))


def _names(pattern: str, folder: Path) -> bool:
    """Whether a pattern is spelt out as lying in a folder, rather than reaching it by a wildcard."""
    return Path(pattern).resolve().is_relative_to(folder)


def expand(sources: Iterable[str], leave_out: Path | None = None) -> list[str]:
    """Each file once, in order.

    Folders and patterns give their media files, but not hidden ones or those in the subfolder `leave_out`.
    A name that matches nothing is kept, so that reading it reports it.
    """
    leave_out = leave_out and leave_out.resolve()
    files: list[str] = []
    for source in sources:
        matches = _matches(source) if source and not (is_live(source) or os.path.lexists(source)) else []
        for path in matches or [source]:
            if (
                matches
                and leave_out
                and Path(path).resolve().is_relative_to(leave_out)
                and not _names(source, leave_out)
            ):
                continue
            if os.path.isdir(path):
                files += _walk(path, leave_out)
            elif not matches or _is_wanted(path):
                files.append(path)
    return list(dict.fromkeys(files))
