"""Opening the store, and transactions on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection

from maskwatch.core.errors import StoreError
from maskwatch.store import schema

FILE = "maskwatch.db"
BUSY_SECONDS = 20


class Store:
    """The database in a data folder, made or upgraded as needed. Many threads and processes may use it at once."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder.absolute() / FILE
        self._idle: list[Connection] = []
        with self._explained():
            version = self._stored_version()
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(0o600)  # SQLite gives its other files this one's mode
            for ending in ("", "-wal", "-shm"):  # a restored backup may have come with a wider one
                with suppress(FileNotFoundError):  # the last two come and go with other processes
                    self.path.with_name(FILE + ending).chmod(0o600)
        if version < len(schema.MIGRATIONS):
            self._migrate()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            failed_write = getattr(error, "sqlite_errorname", "") in ("SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
            raise StoreError(f"cannot use {self.path}: {cause}{'; is the disk full?' * failed_write}") from error

    def _stored_version(self) -> int:
        """Looks without writing, so that a file which is refused stays as it was."""
        if not self.path.exists():
            return 0
        how = "mode=ro" if self.path.with_name(f"{FILE}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{self.path.as_uri()}?{how}", BUSY_SECONDS, uri=True)) as db:
            version, owner, tables = db.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version, pragma_application_id"
            ).fetchone()
        if tables and owner != schema.APPLICATION_ID:
            raise StoreError(f"{self.path} is not a maskwatch store")
        if version > len(schema.MIGRATIONS):
            raise StoreError(
                f"{self.path} has schema {version}, from a newer maskwatch; this one reads up to "
                f"{len(schema.MIGRATIONS)}. Upgrade maskwatch, or choose another --data"
            )
        return int(version)

    def _migrate(self) -> None:
        """All steps are one transaction, so that a failure or a kill leaves the version before."""
        with self.writing() as db:
            for script in schema.MIGRATIONS[db.execute("PRAGMA user_version").fetchone()[0] :]:
                statement = ""
                for line in script.splitlines(keepends=True):  # `executescript` would commit
                    if sqlite3.complete_statement(statement := statement + line):
                        db.execute(statement)
                        statement = ""
            db.execute(f"PRAGMA user_version = {len(schema.MIGRATIONS)}")
            db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")

    def _connect(self) -> Connection:
        db = sqlite3.connect(self.path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        db.row_factory = sqlite3.Row
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            db.execute(f"PRAGMA {pragma}")
        return db

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection, for this thread alone until the block ends."""
        with self._explained():
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect()
            try:
                yield db
            finally:
                self._idle.append(db)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, which is on the disk when the block ends."""
        with self.reading() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
