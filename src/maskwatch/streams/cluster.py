"""Running a job on a Dask cluster whose workers see the same files."""

import os
import threading
from collections import deque
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import cv2
from distributed import Client, Future, KilledWorker

from maskwatch.core.errors import MaskwatchError
from maskwatch.core.results import Record, error_record
from maskwatch.core.secrets import redact
from maskwatch.media.addresses import is_live
from maskwatch.streams.jobs import Job, Runner
from maskwatch.streams.local import Advance, Emit

AHEAD = 2000
CONNECT_SECONDS, WORKER_SECONDS = 10, 60

_loading = threading.Lock()


@lru_cache(maxsize=2)
def _runner(job: Job, run: str) -> Runner:
    """`run` keeps a worker from serving a later run with a model folder's earlier files."""
    cv2.setNumThreads(0)
    return Runner(job, 1, threading.Event())


def _work(job: Job, run: str, path: str) -> list[Record]:
    with _loading:
        runner = _runner(job, run)
    return list(runner.records(path))


def run_on_cluster(
    address: str, job: Job, files: list[str], stop: threading.Event, emit: Emit, advance: Advance
) -> None:
    """As `run_locally`, with the same records. Dask gives a lost worker's files to another."""
    if any(map(is_live, files)):
        raise MaskwatchError("a cluster takes files, not cameras or addresses")
    sent = replace(job, save=job.save and job.save.absolute(), model=job.model and job.model.absolute())
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MaskwatchError(f"cannot reach a Dask scheduler at {redact(address)}") from error
    with client:
        waiting, pending = deque(files), deque[tuple[str, Future]]()
        while pending or (waiting and not stop.is_set()):
            while waiting and len(pending) < AHEAD and not stop.is_set():
                file = waiting.popleft()
                pending.append((file, client.submit(_work, sent, client.id, os.path.abspath(file), pure=False)))
            file, future = pending.popleft()
            for record in _collect(client, future, stop):
                saved = {"saved": str(job.save / Path(record["saved"]).name)} if job.save and "saved" in record else {}
                emit(record | {"source": redact(file)} | saved)
            advance(1)


def _collect(client: Client, future: Future, stop: threading.Event) -> list[Record]:
    deserted = 0
    while future.done() or not stop.is_set():
        try:
            return list(future.result(timeout=1))
        except TimeoutError:
            deserted = 0 if client.status == "running" and client.nthreads() else deserted + 1
            if deserted > WORKER_SECONDS:
                raise MaskwatchError(f"the cluster has had no worker for {WORKER_SECONDS} s") from None
        except KilledWorker:
            return [error_record("", "every worker that tried this file died")]
        except CancelledError as error:
            raise MaskwatchError("lost the connection to the Dask scheduler") from error
    return []
