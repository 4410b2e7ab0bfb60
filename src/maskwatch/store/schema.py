"""The schema, as the steps that build it. A released step never changes: a new version adds one."""

APPLICATION_ID = int.from_bytes(b"mskw")
QUARTER = 900
"""Visits are tallied by the quarter of an hour, on which every time zone's hours begin."""

MIGRATIONS = [
    f"""
    CREATE TABLE settings (key TEXT PRIMARY KEY, value NOT NULL);

    -- A name stands here alone, so that one deletion forgets it everywhere.
    CREATE TABLE people (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE);
    CREATE TABLE faces (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        added REAL NOT NULL,
        fingerprint TEXT NOT NULL,
        vector BLOB NOT NULL,
        png BLOB NOT NULL
    );
    CREATE INDEX faces_by_person ON faces (person, added);

    CREATE TABLE cameras (name TEXT PRIMARY KEY, watched_until REAL NOT NULL);
    CREATE TABLE outages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, camera TEXT NOT NULL, start REAL NOT NULL, end REAL, reason TEXT NOT NULL
    );
    CREATE INDEX open_outages ON outages (camera) WHERE end IS NULL;

    CREATE TABLE visits (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        camera TEXT NOT NULL,
        track INTEGER NOT NULL,
        start REAL NOT NULL,
        end REAL NOT NULL,
        wear TEXT NOT NULL,
        kind TEXT,
        verdict TEXT NOT NULL,
        breach_seconds REAL NOT NULL,
        recording INTEGER NOT NULL,
        person INTEGER REFERENCES people ON DELETE SET NULL
    );
    CREATE INDEX visits_by_person ON visits (person) WHERE person IS NOT NULL;
    CREATE TABLE snapshots (
        visit INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE, time REAL NOT NULL, jpeg BLOB NOT NULL
    );

    CREATE TABLE tallies (
        camera TEXT, quarter INTEGER, passed INTEGER, failed INTEGER, unsure INTEGER, PRIMARY KEY (camera, quarter)
    ) WITHOUT ROWID;
    CREATE TRIGGER tally AFTER INSERT ON visits BEGIN
        INSERT INTO tallies VALUES (
            new.camera, CAST(new.start / {QUARTER} AS INTEGER),
            new.verdict = 'pass', new.verdict = 'fail', new.verdict = 'unsure'
        ) ON CONFLICT (camera, quarter) DO UPDATE SET
            passed = passed + excluded.passed, failed = failed + excluded.failed, unsure = unsure + excluded.unsure;
    END;

    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        receiver TEXT NOT NULL,
        message TEXT NOT NULL,
        time REAL NOT NULL,
        refusals INTEGER NOT NULL DEFAULT 0,
        record TEXT NOT NULL,
        person INTEGER REFERENCES people ON DELETE SET NULL
    );
    CREATE INDEX outbox_order ON outbox (receiver, refusals / 5, id);
    """,
]
