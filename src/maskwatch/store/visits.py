"""Visits, and their snapshots."""

from dataclasses import asdict, dataclass
from sqlite3 import Connection

from maskwatch.core.results import Record


@dataclass(frozen=True)
class Filter:
    """Which visits are wanted: those that began from `since` and before `until`. None means any."""

    camera: str | None = None
    verdict: str | None = None
    wear: str | None = None
    person: str | None = None
    since: float | None = None
    until: float | None = None
    before: int | None = None
    """An id, for paging."""


_CONDITIONS = {
    "camera": "camera = :camera",
    "verdict": "verdict = :verdict",
    "wear": "wear = :wear",
    "person": "visits.person = (SELECT id FROM people WHERE name = :person)",
    "since": "start >= :since",
    "until": "start < :until",
    "before": "id < :before",
}


def add(db: Connection, visit: Record, jpeg: bytes | None = None) -> Record:
    """Stores a visit, and gives it as stored: with its id, and without a name that has been forgotten meanwhile."""
    number = db.execute(
        """INSERT INTO visits VALUES (NULL, :camera, :track, :start, :end, :wear, :kind, :verdict, :breach_seconds,
            :recording, (SELECT id FROM people WHERE name = :person))""",
        visit,
    ).lastrowid
    assert number
    if jpeg:
        db.execute("INSERT INTO snapshots VALUES (?, ?, ?)", (number, visit["end"], jpeg))
    return page(db, Filter(before=number + 1), 1)[0]


def page(db: Connection, wanted: Filter, limit: int) -> list[Record]:
    """The visits that ended last. One pass over a million rows is quick enough, so there is no index to keep."""
    given = {key: value for key, value in asdict(wanted).items() if value is not None}
    rows = db.execute(
        f"""SELECT id, camera, track, start, end, wear, kind, verdict, breach_seconds,
                (SELECT name FROM people WHERE people.id = visits.person) AS person, recording,
                EXISTS (SELECT 1 FROM snapshots WHERE visit = visits.id) AS snapshot
            FROM visits WHERE {" AND ".join(_CONDITIONS[key] for key in given) or "1"} ORDER BY id DESC LIMIT :limit""",
        given | {"limit": limit},
    )
    return [
        {"type": "visit", **row, "recording": bool(row["recording"]), "snapshot": bool(row["snapshot"])} for row in rows
    ]


def person(db: Connection, visit: int) -> str | None:
    query = "SELECT name FROM visits JOIN people ON person = people.id WHERE visits.id = ?"
    return str(row[0]) if (row := db.execute(query, (visit,)).fetchone()) else None


def snapshot(db: Connection, visit: int) -> bytes | None:
    row = db.execute("SELECT jpeg FROM snapshots WHERE visit = ?", (visit,)).fetchone()
    return bytes(row[0]) if row else None
