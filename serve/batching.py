"""The queue. A hop between deployments costs more than a short text does, so requests share each one."""

import asyncio
import contextvars
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from hedgerow.serve.protocol import LIMITS, Refusal

Result = TypeVar("Result")
FULL = 256  # texts
# Two batches keep every stage busy. More start only when full, which is when more replicas would help.
EAGER_BATCHES, MOST_BATCHES = 2, 16


class Batcher(Generic[Result]):
    def __init__(self, answer: Callable[[list[str]], Awaitable[Result]]) -> None:
        self.answer = answer
        self.waiting: deque[tuple[list[str], asyncio.Future[tuple[Result, slice]]]] = deque()
        self.running: set[asyncio.Task[None]] = set()
        self.unsent = self.requests = self.texts = self.characters = 0

    def _hold(self, sign: int, texts: list[str]) -> None:
        self.requests += sign
        self.texts += sign * len(texts)
        self.characters += sign * sum(map(len, texts))

    async def submit(self, texts: list[str]) -> tuple[Result, slice]:
        """The result for a whole batch, and where these texts are in it."""
        self._hold(1, texts)
        try:
            if (
                self.requests > LIMITS.max_concurrent_requests
                or self.texts > LIMITS.max_queued_texts
                or self.characters > LIMITS.max_queued_characters
            ):
                raise Refusal(429, "the queue is full: try again shortly")
            self.waiting.append((texts, future := asyncio.get_running_loop().create_future()))
            self.unsent += len(texts)
            self._start()
            return await future
        finally:
            self._hold(-1, texts)

    def _start(self, finished: asyncio.Task[None] | None = None) -> None:
        self.running -= {finished}
        if self.waiting and len(self.running) < (MOST_BATCHES if self.unsent >= FULL else EAGER_BATCHES):
            # With a request's context, Serve would cancel the whole batch when that one client left.
            task = asyncio.create_task(self._run(), context=contextvars.Context())
            task.add_done_callback(self._start)
            self.running.add(task)

    async def _run(self) -> None:
        texts: list[str] = []
        places = {}
        while self.waiting and len(texts) < FULL:
            own, future = self.waiting.popleft()
            self.unsent -= len(own)
            if not future.done():
                places[future] = slice(len(texts), len(texts) + len(own))
                texts += own
        if not texts:
            return
        self._start()
        [result] = await asyncio.gather(
            asyncio.wait_for(self.answer(texts), LIMITS.deadline_seconds), return_exceptions=True
        )
        for future, place in places.items():
            if future.done():
                continue
            if isinstance(result, BaseException):
                future.set_exception(result)
            else:
                future.set_result((result, place))
