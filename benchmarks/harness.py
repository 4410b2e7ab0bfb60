"""Lets the benchmarks start servers as the tests do."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from servers import TOKEN, Service, free_port, program, until

__all__ = ["TOKEN", "Service", "free_port", "program", "until"]
