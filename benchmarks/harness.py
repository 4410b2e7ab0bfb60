"""What the benchmarks share. They start servers and write videos as the tests do."""

import http.client
import sys
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from films import write
from servers import TOKEN, Service, free_port, program, until

__all__ = ["TOKEN", "Service", "free_port", "post", "program", "seconds", "until", "write"]


def seconds(work: Callable[[], object]) -> float:
    """By the clock."""
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def post(connection: http.client.HTTPConnection, photo: bytes) -> None:
    """Has the service check a photo. This client takes less of the shared cores than httpx would."""
    connection.request("POST", "/api/v1/check", photo, {"Authorization": f"Bearer {TOKEN}"})
    answer = connection.getresponse()
    assert answer.read() and answer.status == 200
