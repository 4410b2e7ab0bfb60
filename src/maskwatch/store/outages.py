"""When each camera was not watched: because it was lost, or because the service was not running."""

from collections.abc import Iterable
from sqlite3 import Connection

from maskwatch.core.results import Record

STOPPED = "maskwatch was not running"


def cameras(db: Connection) -> list[str]:
    """Every camera that was watched within the retention time."""
    return [name for (name,) in db.execute("SELECT name FROM cameras ORDER BY rowid")]


def resume(db: Connection, names: Iterable[str]) -> None:
    """At a start: each of these cameras has been out since the last `note_watched`, however the service ended."""
    db.execute(
        """UPDATE outages SET end = max(start, (SELECT watched_until FROM cameras WHERE name = camera))
            WHERE end IS NULL"""
    )
    db.executemany(
        "INSERT INTO outages SELECT NULL, name, watched_until, NULL, ? FROM cameras WHERE name = ?",
        [(STOPPED, name) for name in names],
    )


def note_watched(db: Connection, names: Iterable[str], time: float) -> None:
    db.executemany(
        "INSERT INTO cameras VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET watched_until = excluded.watched_until",
        [(name, time) for name in names],
    )


def change(db: Connection, camera: str, time: float, reason: str | None) -> None:
    """Ends a camera's outage, and begins another if there is a reason."""
    db.execute("UPDATE outages SET end = max(start, ?) WHERE camera = ? AND end IS NULL", (time, camera))
    if reason:
        db.execute("INSERT INTO outages VALUES (NULL, ?, ?, NULL, ?)", (camera, time, reason))


def between(db: Connection, since: float, until: float) -> list[Record]:
    """Those that touch a time, latest first. One that still lasts has no end."""
    rows = db.execute(
        """SELECT camera, start, end, reason FROM outages
            WHERE start < ? AND (end IS NULL OR end > ?) ORDER BY id DESC""",
        (until, since),
    )
    return [dict(row) for row in rows]
