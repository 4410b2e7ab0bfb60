"""Progress bars, on standard error and only where that is a terminal."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def track(items: Iterable[T], title: str, total: int | None = None, done: int = 0) -> Iterator[T]:
    """Yields `items` under a bar that starts at `done`."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    shared = sys.stdout.isatty()  # then printed lines must go above the bar
    with Progress(
        *columns, console=stderr, transient=True, redirect_stdout=shared, disable=not sys.stderr.isatty()
    ) as bar:
        yield from bar.track(items, total=total, completed=done, description=title)
