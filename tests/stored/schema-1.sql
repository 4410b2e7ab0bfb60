-- A store as schema 1 wrote it. It must open, whole, in every later version.
BEGIN TRANSACTION;
CREATE TABLE cameras (name TEXT PRIMARY KEY, watched_until REAL NOT NULL);
INSERT INTO "cameras" VALUES('door',1800000900.0);
CREATE TABLE faces (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        added REAL NOT NULL,
        fingerprint TEXT NOT NULL,
        vector BLOB NOT NULL,
        png BLOB NOT NULL
    );
INSERT INTO "faces" VALUES(1,1,1.79907361540657281871e+09,'fingerprint',X'76656374',X'706E67');
CREATE TABLE outages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, camera TEXT NOT NULL, start REAL NOT NULL, end REAL, reason TEXT NOT NULL
    );
INSERT INTO "outages" VALUES(1,'door',1800000100.0,NULL,'lost');
CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        receiver TEXT NOT NULL,
        message TEXT NOT NULL,
        time REAL NOT NULL,
        refusals INTEGER NOT NULL DEFAULT 0,
        record TEXT NOT NULL,
        person INTEGER REFERENCES people ON DELETE SET NULL
    );
INSERT INTO "outbox" VALUES(1,'receiver','c17d0e41-5d1e-4df9-950e-c0acbcc583ce',1800000004.0,0,'{"type": "visit", "id": 1, "camera": "door", "track": 3, "start": 1800000000.0, "end": 1800000004.0, "wear": "no_mask", "kind": null, "verdict": "fail", "breach_seconds": 4.0, "person": null, "recording": false, "snapshot": true}',1);
CREATE TABLE people (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE);
INSERT INTO "people" VALUES(1,'Zoë');
CREATE TABLE settings (key TEXT PRIMARY KEY, value NOT NULL);
INSERT INTO "settings" VALUES('days',30.0);
CREATE TABLE snapshots (
        visit INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE, time REAL NOT NULL, jpeg BLOB NOT NULL
    );
INSERT INTO "snapshots" VALUES(1,1800000004.0,X'6A706567');
CREATE TABLE tallies (
        camera TEXT, quarter INTEGER, passed INTEGER, failed INTEGER, unsure INTEGER, PRIMARY KEY (camera, quarter)
    ) WITHOUT ROWID;
INSERT INTO "tallies" VALUES('door',2000000,0,1,0);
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
INSERT INTO "visits" VALUES(1,'door',3,1800000000.0,1800000004.0,'no_mask',NULL,'fail',4.0,0,1);
CREATE INDEX faces_by_person ON faces (person, added);
CREATE INDEX open_outages ON outages (camera) WHERE end IS NULL;
CREATE INDEX visits_by_person ON visits (person) WHERE person IS NOT NULL;
CREATE TRIGGER tally AFTER INSERT ON visits BEGIN
        INSERT INTO tallies VALUES (
            new.camera, CAST(new.start / 900 AS INTEGER),
            new.verdict = 'pass', new.verdict = 'fail', new.verdict = 'unsure'
        ) ON CONFLICT (camera, quarter) DO UPDATE SET
            passed = passed + excluded.passed, failed = failed + excluded.failed, unsure = unsure + excluded.unsure;
    END;
CREATE INDEX outbox_order ON outbox (receiver, refusals / 5, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('people',1);
INSERT INTO "sqlite_sequence" VALUES('faces',1);
INSERT INTO "sqlite_sequence" VALUES('visits',1);
INSERT INTO "sqlite_sequence" VALUES('outbox',1);
INSERT INTO "sqlite_sequence" VALUES('outages',1);
COMMIT;
PRAGMA user_version = 1;
PRAGMA application_id = 1836280695;
