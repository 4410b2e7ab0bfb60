"""Running a job on this machine's cores."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from queue import SimpleQueue

from maskwatch.core.results import Record
from maskwatch.media.addresses import is_live
from maskwatch.streams.jobs import Runner

AHEAD = 64
"""How many files each worker may finish while an earlier, longer one is still being read."""

Emit = Callable[[Record], None]
Advance = Callable[[float], None]


def run_locally(runner: Runner, sources: list[str], workers: int, emit: Emit, advance: Advance) -> None:
    """Hands `emit` each record, one at a time: files' in the order of the files, live sources' as they happen.

    `advance` hears of progress, in sources. Setting the runner's `stop` ends the run early.
    """
    lock = threading.Lock()

    def emit_alone(record: Record) -> None:
        with lock:
            emit(record)

    files, live = [s for s in sources if not is_live(s)], [s for s in sources if is_live(s)]
    with ThreadPoolExecutor(len(live) + 1) as pool:
        running = [pool.submit(_run_one, runner, source, emit_alone, advance) for source in live]
        running.append(pool.submit(_run_files, runner, files, workers, emit_alone, advance))
        try:
            while not all(task.done() for task in running):  # wakes, so that signals are handled on Windows too
                for task in wait(running, 0.5, FIRST_EXCEPTION).done:
                    task.result()
            for task in running:
                task.result()
        except BaseException:
            runner.stop.set()
            raise


def _run_one(runner: Runner, source: str, emit: Emit, advance: Advance) -> None:
    done = 0.0

    def on_progress(share: float) -> None:
        nonlocal done
        if share == 1 or share - done > 0.002:
            advance(share - done)
            done = share

    if not runner.stop.is_set():
        for record in runner.records(source, on_progress):
            emit(record)
        on_progress(1)


def _run_files(runner: Runner, files: list[str], workers: int, emit: Emit, advance: Advance) -> None:
    pending: deque[tuple[Future[None], SimpleQueue[Record | None]]] = deque()

    def drain_oldest() -> None:
        task, queue = pending.popleft()
        for record in iter(queue.get, None):
            emit(record)
        task.result()

    with ThreadPoolExecutor(workers) as pool:
        try:
            for file in files:
                if runner.stop.is_set():
                    break
                queue: SimpleQueue[Record | None] = SimpleQueue()
                task = pool.submit(_run_one, runner, file, queue.put, advance)
                task.add_done_callback(lambda _, queue=queue: queue.put(None))  # type: ignore[misc]
                pending.append((task, queue))
                if len(pending) > AHEAD * workers:
                    drain_oldest()
            while pending:
                drain_oldest()
        except BaseException:
            runner.stop.set()
            raise
