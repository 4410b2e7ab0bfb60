import sqlite3
import stat
import time
from contextlib import closing
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from conftest import ROOT

from maskwatch.core.errors import StoreError
from maskwatch.people import roll
from maskwatch.service import statistics
from maskwatch.store import outages, outbox, people, retention, schema, scrubbing, visits
from maskwatch.store.database import Store

NOW = time.time()


def visit(start=NOW, camera="door", verdict="pass", **more):
    usual = {"track": 1, "wear": "mask", "kind": None, "breach_seconds": 0, "person": None, "recording": False}
    return usual | {"type": "visit", "camera": camera, "start": start, "end": start + 2, "verdict": verdict} | more


def stored(store, **wanted):
    with store.reading() as db:
        return visits.page(db, visits.Filter(**wanted), 100)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "data")


def test_only_the_owner_can_read_it(store):
    with store.writing() as db:
        visits.add(db, visit())
        assert db.execute("PRAGMA journal_mode").fetchone()[0] == "wal"
    store.path.chmod(0o644)
    Store(store.folder)
    paths = [store.folder, *store.folder.iterdir()]
    assert len(paths) == 4
    assert not [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]


@pytest.mark.parametrize(
    ("pragma", "words"), [("user_version = 99", "newer"), ("application_id = 7", "not a maskwatch")]
)
def test_a_newer_or_foreign_file_is_refused_untouched(store, pragma, words):
    with store.writing() as db:
        db.execute(f"PRAGMA {pragma}")
    store.close()
    before = files(store.folder)
    with pytest.raises(StoreError, match=words):
        Store(store.folder)
    assert files(store.folder) == before


def test_a_migration_keeps_the_visits_and_a_failed_one_changes_nothing(store, monkeypatch):
    with store.writing() as db:
        before = visits.add(db, visit())
    released, step = schema.MIGRATIONS, "ALTER TABLE visits ADD COLUMN note TEXT;\n"
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, step + "DROP TABLE missing;\n"])
    with pytest.raises(StoreError, match="missing"):
        Store(store.folder)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, step])
    assert stored(Store(store.folder)) == [before]
    assert sqlite3.connect(store.path).execute("PRAGMA user_version").fetchone() == (len(released) + 1,)


@pytest.mark.parametrize("dump", sorted((ROOT / "tests" / "stored").glob("schema-*.sql")), ids=lambda path: path.stem)
def test_a_store_of_each_released_schema_opens_whole(tmp_path, dump):
    with closing(sqlite3.connect(tmp_path / "maskwatch.db")) as db:
        db.executescript(dump.read_text(encoding="utf-8"))
    store = Store(tmp_path)
    [kept] = stored(store, person="Zoë")
    assert (kept["camera"], kept["start"], kept["verdict"]) == ("door", 1_800_000_000, "fail")
    assert statistics.summarise(store, [1_800_000_000, 1_800_003_600])["failed"] == 1
    with store.reading() as db:
        assert (visits.snapshot(db, kept["id"]), people.first_png(db, 1)) == (b"jpeg", b"png")
        assert outbox.first(db, "receiver").record == kept
        assert (retention.chosen(db)["days"], outages.between(db, 0, 2e9)[0]["reason"]) == (30, "lost")


def test_filters(store):
    with store.writing() as db:
        for each in (visit(100), visit(200, "a'; --"), visit(300, verdict="fail", wear="no_mask")):
            visits.add(db, each)
    for wanted, ids in (
        ({}, [3, 2, 1]),
        ({"camera": "a'; --"}, [2]),
        ({"verdict": "pass", "before": 2}, [1]),
        ({"wear": "no_mask"}, [3]),
        ({"since": 200, "until": 300}, [2]),
        ({"person": "nobody"}, []),
    ):
        assert [each["id"] for each in stored(store, **wanted)] == ids


def test_retention_takes_the_bytes_off_the_disk(store):
    with store.writing() as db:
        retention.choose(db, {"days": 10})
        for i in range(600):
            old = visits.add(db, visit(NOW - 11 * 86400 - i, "long-gone", "fail"), b"ancient picture" * 400)
            outbox.add(db, ["receiver"], old, old["end"])
        outages.note_watched(db, ["long-gone"], NOW - 11 * 86400)
        visits.add(db, visit(NOW - 8 * 86400), b"stale picture")
        visits.add(db, visit(NOW - 86400), b"fresh picture")
    while retention.sweep(Store(store.folder), NOW):  # one that was not told the days
        pass
    scrubbing.scrub(store, 1)
    assert [each["snapshot"] for each in stored(store)] == [True, False]
    disk = b"".join(files(store.folder).values())
    assert [text in disk for text in (b"fresh", b"stale", b"ancient", b"long-gone")] == [True, False, False, False]


def test_a_wipe_that_a_reader_cut_short_is_finished_by_the_next_scrub(store, monkeypatch):
    monkeypatch.setattr(roll, "WAIT_SECONDS", 0.1)
    with store.writing() as db:
        people.add_face(db, "Quux", b"", "", b"")
    reader = sqlite3.connect(store.path)
    reader.executescript("BEGIN; SELECT * FROM people")
    with pytest.raises(StoreError, match="Ask again"):
        roll.forget(store, "Quux")
    reader.close()
    scrubbing.scrub(store, 1)
    assert b"Quux" not in b"".join(files(store.folder).values())


def test_a_refused_message_lets_the_others_by(store):
    with store.writing() as db:
        for number in (1, 2):
            outbox.add(db, ["a"], {"number": number}, NOW)
        order = []
        for _ in range(6):
            order.append((message := outbox.first(db, "a")).record["number"])
            outbox.note_refused(db, message)
        assert (order, outbox.first(db, "b")) == ([1, 1, 1, 1, 1, 2], None)


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [("Europe/Berlin", 28, 23), ("America/New_York", 14, 23), ("Asia/Kathmandu", 3, 24), ("UTC", 3, 24)],
)
def test_hours_and_days_are_the_sites(store, zone, day, hours):
    zone = ZoneInfo(zone)
    since, until = (datetime(2027, 3, day + i, tzinfo=zone).timestamp() for i in (0, 1))
    with store.writing() as db:
        outages.note_watched(db, ["door"], NOW)
        for start, verdict in ((since - 1, "fail"), (since, "pass"), (since + 3599, "fail"), (until - 1, "unsure")):
            visits.add(db, visit(start, verdict=verdict))
    by_hour = statistics.summarise(store, statistics.edges(since + 5, until, "hour", zone))
    assert len(by_hour["steps"]) == hours
    assert [step["compliance"] for step in by_hour["steps"]] == [0.5] + [None] * (hours - 1)
    assert by_hour["steps"][-1]["unsure"] == 1
    days = statistics.edges(since - 5, until, "day", zone)
    assert [(b - a) / 3600 for a, b in pairwise(days)] == [24, hours]
    assert [step["compliance"] for step in statistics.summarise(store, days)["cameras"][0]["steps"]] == [0, 0.5]


def test_a_lost_camera_and_a_stopped_service_are_gaps(store):
    with store.writing() as db:
        outages.change(db, "door", 3000, "lost")
        outages.note_watched(db, ["door", "removed"], 4000)
        outages.resume(db, ["door"])
        outages.change(db, "door", 7300, None)
        assert [(each["end"], each["reason"]) for each in outages.between(db, 0, NOW)] == [
            (7300, outages.STOPPED),
            (4000, "lost"),
        ]
    steps = statistics.summarise(store, [0, 3600, 7200, 10800, 14400], "door")["steps"]
    assert [step["outage_seconds"] for step in steps] == [600, 3600, 100, 0]
