"""Enrolled people and their faces."""

import time
from sqlite3 import Connection, Row

from maskwatch.core.results import Record


def add_face(db: Connection, name: str, png: bytes, fingerprint: str, vector: bytes) -> bool:
    """False if the person has this very face already."""
    db.execute("INSERT OR IGNORE INTO people (name) VALUES (?)", (name,))
    added = db.execute(
        """INSERT INTO faces SELECT NULL, id, :now, :fingerprint, :vector, :png FROM people
            WHERE name = :name AND NOT EXISTS (SELECT 1 FROM faces WHERE person = people.id AND png = :png)""",
        {"name": name, "png": png, "fingerprint": fingerprint, "vector": vector, "now": time.time()},
    )
    return bool(added.rowcount)


def listed(db: Connection) -> list[Record]:
    rows = db.execute(
        """SELECT people.id, name, count(*) AS photos, round(min(added), 3) AS added
            FROM people JOIN faces ON person = people.id GROUP BY people.id"""
    )
    return sorted(({"type": "person", **row} for row in rows), key=lambda person: person["name"].casefold())


def edition(db: Connection) -> tuple[int, int]:
    """Changes with every enrolment and every forgetting, as ids are never used again."""
    last, count = db.execute("SELECT (SELECT max(id) FROM faces), (SELECT count(*) FROM faces)").fetchone()
    return last, count


def faces(db: Connection, after: int = 0) -> list[Row]:
    """The `id`, `name`, `fingerprint` and `vector` of each face with a later id."""
    query = "SELECT faces.id, name, fingerprint, vector FROM faces JOIN people ON person = people.id WHERE faces.id > ?"
    return db.execute(query, (after,)).fetchall()


def face_png(db: Connection, face: int) -> bytes | None:
    row = db.execute("SELECT png FROM faces WHERE id = ?", (face,)).fetchone()
    return bytes(row[0]) if row else None


def first_png(db: Connection, person: int) -> bytes | None:
    return face_png(db, db.execute("SELECT min(id) FROM faces WHERE person = ?", (person,)).fetchone()[0])


def set_vectors(db: Connection, fingerprint: str, vectors: dict[int, bytes]) -> None:
    rows = [(fingerprint, vector, face) for face, vector in vectors.items()]
    db.executemany("UPDATE faces SET fingerprint = ?, vector = ? WHERE id = ?", rows)


def remove(db: Connection, name: str) -> bool:
    """Their visits stay, without the name or a snapshot. False if nobody has this name."""
    db.execute(
        """DELETE FROM snapshots
            WHERE visit IN (SELECT visits.id FROM visits JOIN people ON person = people.id WHERE name = ?)""",
        (name,),
    )
    return bool(db.execute("DELETE FROM people WHERE name = ?", (name,)).rowcount)
