"""Names, and what can be done with them without any model."""

import unicodedata

from maskwatch.core.errors import PersonError, StoreError
from maskwatch.core.results import Record
from maskwatch.store import people, scrubbing
from maskwatch.store.database import Store

LONGEST = 200
WAIT_SECONDS = 5


def clean(name: str) -> str:
    """Systems spell an accent in two ways, and nobody means the spaces at a name's ends."""
    name = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(name) <= LONGEST:
        raise PersonError(f"a name needs 1 to {LONGEST} characters")
    if any(c == "\0" or unicodedata.category(c) == "Cs" for c in name):
        raise PersonError("the name is not valid Unicode text")
    return name


def everyone(store: Store) -> list[Record]:
    with store.reading() as db:
        return people.listed(db)


def forget(store: Store, name: str) -> None:
    """Takes a person's name, faces, vectors and snapshots off the disk."""
    name = clean(name)
    with store.writing() as db:
        if was_there := people.remove(db, name):
            scrubbing.owe_rebuild(db)
    try:
        scrubbing.scrub(store, WAIT_SECONDS)  # either way, so that asking again finishes what was cut short
    except StoreError as error:
        raise StoreError(
            f"deleted, but not yet wiped: {error}. Ask again; a running service also finishes it"
        ) from error
    if not was_there:
        raise PersonError(f"nobody is enrolled as {name!r}")
