"""Progress bars, on standard error and only where that is a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console

T = TypeVar("T")

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress_bar(title: str, total: int | None, done: int = 0) -> Iterator[Callable[[float], None]]:
    """Shows a bar that starts at `done`, and gives the function that advances it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    shared = sys.stdout.isatty()  # then printed lines must go above the bar
    with Progress(*columns, console=stderr, transient=True, redirect_stdout=shared) as bar:
        task = bar.add_task(title, total=total, completed=done)
        yield lambda amount: bar.advance(task, amount)


def track(items: Iterable[T], title: str, total: int | None = None, done: int = 0) -> Iterator[T]:
    """Yields `items` under a bar."""
    with progress_bar(title, total or (len(items) if isinstance(items, Sized) else None), done) as advance:
        for item in items:
            yield item
            advance(1)
