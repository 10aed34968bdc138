"""Calls to one deployment, and knowing whether it is up."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from ray.exceptions import RayActorError
from ray.serve.handle import DeploymentHandle

from hedgerow.cluster.ray_internals import over_grpc
from hedgerow.serve.batching import MEMORY, Unavailable
from hedgerow.serve.events import log
from hedgerow.serve.limits import LIMITS

PAUSE, WAIT = 0.1, 1.0  # seconds between pings while it is down, and while a call is slow
# Passing over a version changes some texts' scores, so one that is merely short of CPU must not be.
PATIENCE = 3.0


class Link:
    """Serve does not retry a call on a replica that died, and waits without end where there is none."""

    def __init__(self, handle: DeploymentHandle) -> None:
        self.handle, self.name = over_grpc(handle), handle.deployment_name
        self.known: set[str] = set()  # the replicas that answered the last roll call
        self.recovery: asyncio.Task[None] | None = None
        self.answered: dict[str, float] = {}  # by replica, when it last did

    @property
    def up(self) -> bool:
        """False from a failed call until a replica answers again."""
        return self.recovery is None or self.recovery.done()

    def replicas(self) -> int:
        """How many replicas have answered lately, and at least one."""
        since = time.monotonic() - MEMORY
        self.answered = {replica: when for replica, when in self.answered.items() if when > since}
        return max(1, len(self.answered))

    async def warm(self, bundle: str) -> None:
        """Have every replica load this bundle."""
        with suppress(RayActorError):  # its replacement loads the bundle when first asked
            await self.handle.broadcast("warm", bundle).results_async()

    async def roll_call(self) -> None:
        """Log the replicas that have gone since the last one. An idle one would go unnoticed."""
        with suppress(Exception):  # none answers in time, which a later roll call will show
            replies = self.handle.broadcast("ping").results_async(return_exceptions=True)
            present = {name for name in await asyncio.wait_for(replies, PATIENCE) if isinstance(name, str)}
            if lost := self.known - present:
                log(f"Lost {len(lost)} of the replicas of {self.name}, which now has {len(present)}.")
            self.known = present

    async def _answers(self) -> bool:
        with suppress(Exception):
            await asyncio.wait_for(self.handle.ping.remote(), PATIENCE)
            return True
        return False

    async def _recover(self) -> None:
        while not await self._answers():
            await asyncio.sleep(PAUSE)
        log(f"{self.name} answers again.")

    async def __call__(self, *arguments: Any) -> Any:
        """A replica's result. Raises `Unavailable` if it dies or hangs, or none is up."""
        if not self.up:
            raise Unavailable(interrupted=False)
        call = asyncio.ensure_future(self.handle.remote(*arguments))
        try:
            with suppress(RayActorError):
                for _ in range(int(LIMITS.deadline_seconds / WAIT)):
                    if (await asyncio.wait([call], timeout=WAIT))[0]:
                        replica, result = call.result()
                        self.answered[replica] = time.monotonic()
                        return result
                    if not await self._answers():  # a replica that is only busy does
                        break
        finally:
            call.cancel()
        if self.up:
            log(f"A replica of {self.name} died or hangs, so it is passed over until one answers.")
            self.recovery = asyncio.create_task(self._recover())
        raise Unavailable(interrupted=True)
