"""Photos a second through the API and the library, in turns: `python benchmarks/uploads.py PHOTO_FOLDER`."""

import http.client
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
from harness import TOKEN, Service

from maskwatch import Checker
from maskwatch.core.cores import usable_cores

CLIENTS, ROUNDS = 8, 3


def seconds(check: Callable[[bytes], object], photos: list[bytes], threads: int) -> float:
    began = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(check, photos))
    return time.perf_counter() - began


def main(folder: Path, photos: list[bytes]) -> None:
    cv2.setNumThreads(0)
    checker, own = Checker(), threading.local()
    with Service(folder) as service:

        def post(photo: bytes) -> None:
            if not hasattr(own, "connection"):
                own.connection = http.client.HTTPConnection("127.0.0.1", service.port)
            own.connection.request("POST", "/api/v1/check", photo, {"Authorization": f"Bearer {TOKEN}"})
            answer = own.connection.getresponse()
            assert answer.read() and answer.status == 200

        turns = [
            (seconds(checker.check, photos, usable_cores()), seconds(post, photos, CLIENTS)) for _ in range(ROUNDS + 1)
        ]
    library, api = (ROUNDS * len(photos) / sum(times) for times in zip(*turns[1:], strict=True))  # the first warms up
    print(f"{len(photos)} photos: library {library:.1f} a second, API {api:.1f} ({api / library:.0%})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), [path.read_bytes() for path in sorted(Path(sys.argv[1]).iterdir())[:1000]])
