"""Telling gates' states. They are never queued: only what holds now is sent, and "open" expires."""

import time
from collections.abc import Callable

from maskwatch.core.results import Record
from maskwatch.service.feed import Feed
from maskwatch.service.problems import Problems
from maskwatch.service.worker import Worker

REPEAT, EXPIRY = 0.8, 2
"""While a gate is open, that is said this often, and holds for this many seconds."""
TICK = 0.1


def gate_record(feed: Feed) -> Record:
    now, is_open = time.time(), feed.gate_open
    return {
        "type": "gate",
        "camera": feed.name,
        "time": round(now, 3),
        "open": is_open,
        "expires": round(now + EXPIRY, 3) if is_open else None,
        "recording": feed.recording,
    }


class GateRelay(Worker):
    """Keeps one output up to date. `send` returns the state that it sent, or None if it could not."""

    def __init__(
        self,
        part: str,
        problems: Problems,
        feeds: list[Feed],
        send: Callable[[Feed], bool | None],
        recordings: bool = False,
    ) -> None:
        super().__init__(part, problems)
        self.feeds, self.send, self.recordings = [feed for feed in feeds if feed.rules.gate], send, recordings
        self.told: dict[Feed, tuple[bool | None, float]] = {}

    def step(self) -> float:
        for feed in self.feeds:
            state, since = self.told.get(feed, (None, 0))
            now, is_open = time.monotonic(), feed.gate_open
            if (feed.live or self.recordings) and (is_open != state or (is_open and now - since >= REPEAT)):
                self.told.pop(feed, None)  # if sending fails, the receiver may hold either state
                self.told[feed] = self.send(feed), now
        self.recovered()
        return TICK if self.feeds else 60

    def finish(self) -> None:
        self.step()

    def start_afresh(self) -> None:
        """The receiver has lost what it was told."""
        self.told.clear()
        self.wake()
