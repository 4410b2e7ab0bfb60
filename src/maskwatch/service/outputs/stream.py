"""The live event stream, as server-sent events."""

import asyncio
import json
import time
from collections.abc import AsyncIterator

from maskwatch.core.results import Record
from maskwatch.service.feed import Feed
from maskwatch.service.outputs.gates import gate_record

MOST_LISTENERS, MOST_BEHIND = 32, 1000
KEEP_ALIVE = 10


class Stream:
    """Any thread may publish. A listener who falls behind is cut off, which it can notice, and not passed over."""

    def __init__(self) -> None:
        self.listeners: dict[asyncio.Queue[Record | None], asyncio.AbstractEventLoop] = {}

    def publish(self, record: Record | None) -> None:
        """None ends every stream."""
        for queue, loop in self.listeners.copy().items():
            if record is None or queue.qsize() >= MOST_BEHIND:
                self.listeners.pop(queue, None)
            if not loop.is_closed():
                loop.call_soon_threadsafe(queue.put_nowait, record if queue in self.listeners else None)

    def send_gate(self, feed: Feed) -> bool:
        self.publish(record := gate_record(feed))
        return bool(record["open"])

    async def listen(self) -> AsyncIterator[str]:
        queue: asyncio.Queue[Record | None] = asyncio.Queue()
        self.listeners[queue] = asyncio.get_running_loop()
        try:
            yield "retry: 2000\n\n"
            while True:
                try:
                    record = await asyncio.wait_for(queue.get(), KEEP_ALIVE)
                except TimeoutError:
                    yield ":\n\n"
                    continue
                if record is None:
                    return
                if not record.get("open") or record["expires"] > time.time():
                    yield f"data: {json.dumps(record)}\n\n"
        finally:
            self.listeners.pop(queue, None)
