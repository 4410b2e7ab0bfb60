"""Photos a second through the API and the library, in turns: `python benchmarks/uploads.py PHOTO_FOLDER`."""

import http.client
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
from harness import Service, post, seconds

from maskwatch import Checker
from maskwatch.core.cores import usable_cores

CLIENTS, ROUNDS = 8, 3


def spread(check: Callable[[bytes], object], photos: list[bytes], threads: int) -> float:
    """Seconds."""
    with ThreadPoolExecutor(threads) as pool:
        return seconds(lambda: list(pool.map(check, photos)))


def main(folder: Path, photos: list[bytes]) -> None:
    cv2.setNumThreads(0)
    checker, own = Checker(), threading.local()
    with Service(folder) as service:

        def upload(photo: bytes) -> None:
            if not hasattr(own, "connection"):
                own.connection = http.client.HTTPConnection("127.0.0.1", service.port)
            post(own.connection, photo)

        turns = [
            (spread(checker.check, photos, usable_cores()), spread(upload, photos, CLIENTS)) for _ in range(ROUNDS + 1)
        ]
    library, api = (ROUNDS * len(photos) / sum(times) for times in zip(*turns[1:], strict=True))  # the first warms up
    print(f"{len(photos)} photos: library {library:.1f} a second, API {api:.1f} ({api / library:.0%})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), [path.read_bytes() for path in sorted(Path(sys.argv[1]).iterdir())[:1000]])
