"""Progress: plain lines on stderr, and the points of training curves for whoever watches a build."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

EVERY = 20.0


class Point(NamedTuple):
    """One value of a curve."""

    run: str
    curve: str
    step: int
    value: float


Watcher = Callable[[Point], object]
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    """Hand this block's points to the watcher, who then shows the progress in place of `track`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def plot(run: str, curve: str, step: int, value: float) -> None:
    """Add a point to a curve, if anyone is watching."""
    if watcher := _watcher.get():
        watcher(Point(run, curve, step, value))


def say(message: str) -> None:
    """One line, at once."""
    print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """In seconds or minutes."""
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def track[T](
    items: Iterable[T], total: int | None, what: str, size: Callable[[T], int] = lambda _: 1
) -> Iterator[T]:
    """Yield the items, saying now and then how many are done and how long the rest will take."""
    start = said = time.monotonic()
    done = 0
    for item in items:
        yield item
        done, now = done + size(item), time.monotonic()
        if now - said > EVERY and done != total and not _watcher.get():
            said, seconds_each = now, (now - start) / done
            rest = (
                f"/{total}, {duration(seconds_each * (total - done))} left"
                if total
                else f", {1 / seconds_each:,.0f} a second"
            )
            say(f"  {what}: {done}{rest}")
