"""Messages that wait for a webhook's receiver."""

import json
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from sqlite3 import Connection

from maskwatch.core.results import Record


@dataclass(frozen=True)
class Message:
    row: int
    id: str
    """The same on every attempt."""
    record: Record


def add(db: Connection, receivers: Iterable[str], record: Record, time: float) -> None:
    """A person's name is looked up again on sending, so that none waits here to be forgotten."""
    nameless = json.dumps(record | {"person": None} if "person" in record else record)
    db.executemany(
        "INSERT INTO outbox VALUES (NULL, ?, ?, ?, 0, ?, (SELECT id FROM people WHERE name = ?))",
        [(receiver, str(uuid.uuid4()), time, nameless, record.get("person")) for receiver in receivers],
    )


def first(db: Connection, receiver: str) -> Message | None:
    """The oldest, except that five refusals put a message behind the others, so that it cannot hold them up."""
    row = db.execute(
        """SELECT id, message, record, (SELECT name FROM people WHERE people.id = person)
            FROM outbox WHERE receiver = ? ORDER BY refusals / 5, id LIMIT 1""",
        (receiver,),
    ).fetchone()
    return Message(row[0], row[1], json.loads(row[2]) | ({"person": row[3]} if row[3] else {})) if row else None


def note_refused(db: Connection, message: Message) -> None:
    db.execute("UPDATE outbox SET refusals = refusals + 1 WHERE id = ?", (message.row,))


def remove(db: Connection, message: Message) -> None:
    db.execute("DELETE FROM outbox WHERE id = ?", (message.row,))


def waiting(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM outbox").fetchone()[0])
