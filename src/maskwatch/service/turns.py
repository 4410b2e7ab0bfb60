"""Sharing the cores among cameras."""

import heapq
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    """Lets a few threads work at once, in the order of their coming; a semaphore lets the busiest push in.

    So under overload every camera is looked at a little less often, and decoding, which cannot skip, keeps up.
    """

    def __init__(self, places: int) -> None:
        self._free, self._lock = places, threading.Lock()
        self._waiting: list[tuple[float, int, threading.Event]] = []

    @contextmanager
    def take(self, head_start: float = 0) -> Iterator[None]:
        """Waits as if it had come `head_start` seconds sooner."""
        called = threading.Event()
        with self._lock:
            if self._free:
                self._free -= 1
                called.set()
            else:
                heapq.heappush(self._waiting, (time.monotonic() - head_start, id(called), called))
        called.wait()
        try:
            yield
        finally:
            with self._lock:
                if self._waiting:
                    heapq.heappop(self._waiting)[2].set()
                else:
                    self._free += 1
