"""Progress on stderr, as plain lines that read well in a terminal, a CI log and Ray's logs."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
EVERY = 20.0


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def track(items: Iterable[T], total: int, what: str) -> Iterator[T]:
    """Yield the items, saying now and then how many are done and how long the rest will take."""
    start = said = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - said > EVERY and done < total:
            said = now
            say(f"  {what}: {done}/{total}, {duration((now - start) / done * (total - done))} left")
