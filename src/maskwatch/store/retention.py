"""Deleting what has grown old."""

from sqlite3 import Connection

from maskwatch.store.database import Store
from maskwatch.store.schema import QUARTER

DAY = 86400
DEFAULT_DAYS = {"days": 90.0, "snapshot_days": 7.0}
BATCH = 20_000


def choose(db: Connection, days: dict[str, float]) -> None:
    """The store keeps the choice, so that a run without the site's config does not delete by a shorter default."""
    db.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", days.items())


def chosen(db: Connection) -> dict[str, float]:
    stored = dict(map(tuple, db.execute("SELECT key, value FROM settings")))
    return {key: stored.get(key, default) for key, default in DEFAULT_DAYS.items()}


def sweep(store: Store, now: float) -> bool:
    """Deletes a batch, which keeps the log small and other writers going. Returns whether more is left."""
    with store.writing() as db:
        days = chosen(db)
        oldest = max(0, now - days["days"] * DAY) // QUARTER * QUARTER
        most = max(
            db.execute(
                f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE {column} < ? LIMIT {batch})",
                (limit,),
            ).rowcount
            / batch
            for table, column, limit, batch in (
                ("snapshots", "time", now - days["snapshot_days"] * DAY, BATCH // 50),
                ("visits", "start", oldest, BATCH),
                ("outages", "end", oldest, BATCH),
                ("outbox", "time", oldest, BATCH),
                ("cameras", "watched_until", oldest, BATCH),
            )
        )
        db.execute("DELETE FROM tallies WHERE quarter < ?", (oldest // QUARTER,))
    return most >= 1
