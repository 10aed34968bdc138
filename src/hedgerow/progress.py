"""Progress on stderr, as plain lines that read well in a terminal, a CI log and Ray's logs."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
EVERY = 20.0


def say(message: str) -> None:
    """One line, at once."""
    print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """In seconds or minutes."""
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def track(
    items: Iterable[T], total: int | None, what: str, size: Callable[[T], int] = lambda _: 1
) -> Iterator[T]:
    """Yield the items, saying now and then how many are done and how long the rest will take."""
    start = said = time.monotonic()
    done = 0
    for item in items:
        yield item
        done, now = done + size(item), time.monotonic()
        if now - said > EVERY and done != total:
            said, seconds_each = now, (now - start) / done
            rest = (
                f"/{total}, {duration(seconds_each * (total - done))} left"
                if total
                else f", {1 / seconds_each:,.0f} a second"
            )
            say(f"  {what}: {done}{rest}")
