"""Writing what the cameras tell to the store, off their threads."""

import time
from collections import deque
from collections.abc import Callable
from sqlite3 import Connection

from maskwatch.core.errors import StoreError
from maskwatch.core.results import Record
from maskwatch.service.problems import Problems
from maskwatch.service.worker import Worker
from maskwatch.store import outages, outbox, retention, scrubbing, visits
from maskwatch.store.database import Store

MOST_WAITING, MOST_WAITING_PICTURES = 100_000, 2000
BATCH = 500
BEAT_SECONDS, SWEEP_SECONDS, RETRY_SECONDS = 5, 600, 15


class Recorder(Worker):
    """A visit is announced only once it is on the disk. While the store fails, records wait in memory."""

    def __init__(
        self,
        store: Store,
        cameras: list[str],
        days: dict[str, float],
        receivers: Callable[[Record], list[str]],
        announce: Callable[[Record], None],
        problems: Problems,
    ) -> None:
        super().__init__("Store", problems)
        self.store, self.cameras, self.days, self.receivers, self.announce = store, cameras, days, receivers, announce
        self.waiting: deque[tuple[Record, bytes | None]] = deque()
        self.lost = 0
        self._resumed, self._sweep_at = False, 0.0

    def add(self, record: Record, jpeg: bytes | None) -> None:
        if len(self.waiting) >= MOST_WAITING:
            self.lost += 1
            return
        self.waiting.append((record, jpeg if len(self.waiting) < MOST_WAITING_PICTURES else None))
        self.wake()

    def step(self) -> float:
        try:
            self.flush()
        except StoreError as error:
            fate = "new visits are being lost" if len(self.waiting) >= MOST_WAITING else "visits wait in memory"
            raise StoreError(f"{error} ({fate}; watching goes on)") from error
        finally:  # even after a failure, since deleting may be what makes room
            if self._resumed and time.monotonic() >= self._sweep_at:
                self._sweep()
        self.recovered()
        return 0 if self.waiting or time.monotonic() >= self._sweep_at else BEAT_SECONDS

    def _sweep(self) -> None:
        try:
            if not retention.sweep(self.store, time.time()):
                scrubbing.scrub(self.store, 0.5)
                self._sweep_at = time.monotonic() + SWEEP_SECONDS
            self.problems.report("Deleting", None)
        except StoreError as error:
            self._sweep_at = time.monotonic() + RETRY_SECONDS
            self.problems.report("Deleting", error)

    def finish(self) -> None:
        self.flush()
        while self.waiting:
            self.flush()

    def flush(self) -> None:
        """Stores a batch of what waits, and that the service is running now."""
        batch = [self.waiting[i] for i in range(min(BATCH, len(self.waiting)))]
        with self.store.writing() as db:
            if not self._resumed:
                retention.choose(db, self.days)
                outages.resume(db, self.cameras)
            outages.note_watched(db, self.cameras, time.time())
            stored = [self._store(db, record, jpeg) for record, jpeg in batch]
        self._resumed = True
        for record in stored:
            self.waiting.popleft()
            self.announce(record)

    def _store(self, db: Connection, record: Record, jpeg: bytes | None) -> Record:
        if record["type"] == "visit":
            record = visits.add(db, record, jpeg)
        else:
            outages.change(db, record["camera"], record["time"], record["reason"])
        outbox.add(db, self.receivers(record), record, time.time())
        return record
