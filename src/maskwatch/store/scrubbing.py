"""Taking deleted rows off the disk. Deleting zeroes them, but copies stay elsewhere."""

from sqlite3 import Connection

from maskwatch.core.errors import StoreError
from maskwatch.store.database import BUSY_SECONDS, Store


def owe_rebuild(db: Connection) -> None:
    """Within a deletion's transaction, so that the next `scrub` finishes it even after a kill."""
    db.execute("INSERT OR REPLACE INTO settings VALUES ('rebuild', random())")


def _empty_log(db: Connection, seconds: float) -> None:
    """No one can write while this waits for readers."""
    db.execute(f"PRAGMA busy_timeout = {round(1000 * seconds)}")
    try:
        if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise StoreError("another program is reading the store, so deleted rows are still on the disk")
    finally:
        db.execute(f"PRAGMA busy_timeout = {1000 * BUSY_SECONDS}")


def scrub(store: Store, seconds: float) -> None:
    """Empties the log of earlier pages. A rebuild also clears what SQLite leaves in a page's spare room."""
    with store.reading() as db:
        _empty_log(db, seconds)
        if owed := db.execute("SELECT value FROM settings WHERE key = 'rebuild'").fetchone():
            db.execute("VACUUM")
            _empty_log(db, seconds)
            db.execute("DELETE FROM settings WHERE key = 'rebuild' AND value = ?", tuple(owed))
