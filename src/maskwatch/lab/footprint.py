"""The memory that a checker takes. It is measured in a process of its own: this module, run as a program."""

import json
import subprocess
import sys
from typing import Any

import psutil

from maskwatch.core.errors import ModelError
from maskwatch.vision.checker import Checker

PHOTOS = 20


def resident_bytes(settings: dict[str, Any], files: list[str]) -> int:
    """The most that a new process holds after any of a few photos, with a `Checker` of these settings."""
    job = json.dumps([settings, files[:: len(files) // PHOTOS + 1]], default=str)
    run = subprocess.run([sys.executable, "-P", "-m", __name__], input=job, capture_output=True, text=True)
    if run.returncode:
        raise ModelError(f"cannot measure the memory: {run.stderr.strip().rpartition(chr(10))[2] or run.returncode}")
    return int(run.stdout.split()[-1])


def _measure(settings: dict[str, Any], files: list[str]) -> int:
    checker, most = Checker(**settings), 0
    for file in files:
        checker.check(file)
        most = max(most, psutil.Process().memory_info().rss)
    return most


if __name__ == "__main__":
    print(_measure(*json.load(sys.stdin)))
