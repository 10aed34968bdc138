"""Many attacks at once, taking turns, with their queries put to the target together.

Greenlets and not threads: OpenAttack draws from global generators, so only a fixed order repeats.
"""

from collections.abc import Callable, Sequence
from typing import Any

from greenlet import getcurrent, greenlet

Fetch = Callable[[list[Any]], Sequence[Any]]


def wait_for(requests: list[Any]) -> Sequence[Any]:
    """From inside a job: the answer to each request."""
    parent = getcurrent().parent
    assert parent is not None, "wait_for belongs inside run_together"
    return parent.switch(requests) if requests else []


def _answer(fetch: Fetch, asked: list[list[Any]]) -> list[Sequence[Any] | Exception]:
    try:
        answers = iter(fetch([request for requests in asked for request in requests]))
        return [[next(answers) for _ in requests] for requests in asked]
    except Exception as error:
        # One job's text must not fail its neighbours.
        return [error] if len(asked) == 1 else [_answer(fetch, [requests])[0] for requests in asked]


def run_together[T](jobs: Sequence[Callable[[], T]], fetch: Fetch) -> list[T]:
    """Each job's result. Whenever all of them wait, `fetch` answers their requests in one call."""
    threads = [greenlet(job) for job in jobs]
    said = [thread.switch() for thread in threads]
    while waiting := [i for i, thread in enumerate(threads) if not thread.dead]:
        for i, answer in zip(waiting, _answer(fetch, [said[i] for i in waiting]), strict=True):
            said[i] = threads[i].throw(answer) if isinstance(answer, Exception) else threads[i].switch(answer)
    return said
