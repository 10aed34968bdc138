"""The queue in front of one deployment: small jobs share a call, and large ones are spread over many."""

import asyncio
import contextvars
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

BATCH_SECONDS = 0.1  # how long a full batch should take, and so hold up whatever is behind it
MOST_WORK = 32_768  # characters or tokens in a batch
# A call costs more than a short text does, so a busy replica is sent only full batches. Serve's autoscaler
# counts them.
BATCHES_A_REPLICA = 4
MEMORY = 10.0  # seconds over which a measurement fades


class Unavailable(Exception):
    """A deployment did not answer. With `interrupted`, it died or hung while it had this work."""

    def __init__(self, interrupted: bool) -> None:
        self.interrupted = interrupted


class Throughput:
    """Work finished for each second in which any was under way, over the last few seconds."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock, self.running = clock, 0
        self.work = self.seconds = self.calls = 0.0
        self.since = self.updated = clock()

    def rate(self) -> float | None:
        """None until several recent calls have been measured."""
        fresh = self.calls * math.exp((self.updated - self.clock()) / MEMORY) > 6
        return self.work / self.seconds if fresh and self.seconds else None

    def add(self, work: float, seconds: float) -> None:
        """Record one call."""
        now = self.clock()
        kept, self.updated = math.exp((self.updated - now) / MEMORY), now
        self.work, self.seconds = kept * self.work + work, kept * self.seconds + seconds
        self.calls = kept * self.calls + 1

    @contextmanager
    def measuring(self, work: int) -> Iterator[None]:
        """Time one call, which may overlap others. One that fails says nothing about speed."""
        self.since = self.since if self.running else self.clock()
        self.running += 1
        try:
            yield
            self.add(work, self.clock() - self.since)
        finally:
            self.running -= 1
            self.since = self.clock()


@dataclass(eq=False)
class _Job:
    bundle: str
    items: Sequence[Any]
    costs: Sequence[int]
    future: asyncio.Future[list[Any]]
    unsent: int  # work
    sent: int = 0  # items
    results: dict[int, Any] = field(default_factory=dict)


Batch = list[tuple[_Job, range]]


class Batcher:
    """Sends items to `send(bundle, items)`, which gives one result for each.

    Batches are filled alternately from the smallest jobs and from all jobs in turn, so a small job never
    waits for a large one, and a large one is never starved. A full batch holds from `least_work` to
    `most_work`, by the measured throughput. `total` measures that of several batchers together.
    """

    def __init__(
        self,
        send: Callable[[str, list[Any]], Awaitable[Sequence[Any]]],
        least_work: int,
        replicas: Callable[[], int] = lambda: 1,
        total: Throughput | None = None,
        most_work: int = MOST_WORK,
    ) -> None:
        self.send, self.least_work, self.most_work, self.replicas = send, least_work, most_work, replicas
        self.throughput, self.total = Throughput(), total or Throughput()
        self.waiting: dict[_Job, None] = {}  # in the order of their turns
        self.running: set[asyncio.Task[None]] = set()
        self.unsent, self.smallest_first = 0, False

    def submit(self, bundle: str, items: Sequence[Any], costs: Sequence[int]) -> asyncio.Future[list[Any]]:
        """The items' results, in order. Cancelling the future drops the items that have not been sent."""
        job = _Job(bundle, items, costs, asyncio.get_running_loop().create_future(), sum(costs))
        if not items:
            job.future.set_result([])
            return job.future
        self.waiting[job] = None
        self.unsent += job.unsent
        job.future.add_done_callback(lambda _: self._withdraw(job))
        self._start()
        return job.future

    def _withdraw(self, job: _Job) -> None:
        self.waiting.pop(job, None)
        self.unsent, job.unsent = self.unsent - job.unsent, 0

    def _capacity(self) -> float:
        return min(max(self.least_work, BATCH_SECONDS * (self.throughput.rate() or 0)), self.most_work)

    def _start(self, finished: asyncio.Task[None] | None = None) -> None:
        self.running -= {finished}
        most = self.replicas() * (BATCHES_A_REPLICA if self.unsent >= self._capacity() else 1)
        if self.waiting and len(self.running) < most:
            # With a request's context, Serve would cancel the whole batch when that one client left.
            task = asyncio.create_task(self._run(), context=contextvars.Context())
            task.add_done_callback(self._start)
            self.running.add(task)

    def _take(self) -> Batch:
        self.smallest_first = not self.smallest_first
        jobs = sorted(self.waiting, key=lambda job: job.unsent) if self.smallest_first else list(self.waiting)
        batch: Batch = []
        free = capacity = self._capacity()
        for job in jobs:
            if job.future.done() or (batch and job.bundle != batch[0][0].bundle):
                continue
            start = job.sent
            while job.sent < len(job.items) and ((cost := job.costs[job.sent]) <= free or free == capacity):
                job.sent, job.unsent, self.unsent = job.sent + 1, job.unsent - cost, self.unsent - cost
                free -= cost
            if job.sent > start:
                batch.append((job, range(start, job.sent)))
                del self.waiting[job]
            if job.sent < len(job.items):
                self.waiting.setdefault(job)
                break
        return batch

    async def _run(self) -> None:
        if batch := self._take():
            self._start()
            await self._deliver(batch)

    async def _deliver(self, batch: Batch) -> None:
        places = [(job, row) for job, rows in batch for row in rows]
        work = sum(job.costs[row] for job, row in places)
        try:
            with self.throughput.measuring(work), self.total.measuring(work):
                results = await self.send(batch[0][0].bundle, [job.items[row] for job, row in places])
            for (job, row), result in zip(places, results, strict=True):
                job.results[row] = result
        except Exception as error:
            if len(batch) > 1 and not isinstance(error, Unavailable):
                for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):  # to find whose fault it is
                    await self._deliver(half)
                return
            for job, _ in batch:
                if not job.future.done():
                    job.future.set_exception(error)
        for job, _ in batch:
            if len(job.results) == len(job.items) and not job.future.done():
                job.future.set_result([job.results[row] for row in range(len(job.items))])
