"""The randomized router: texts go through UMPS to the drawn versions, or to those that are up."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ray.exceptions import RayActorError
from ray.serve.handle import DeploymentHandle

from hedgerow.metrics import Floats
from hedgerow.runtime.classifier import unpredictable
from hedgerow.runtime.routing import Rows, Verdicts, route
from hedgerow.runtime.tokens import Windows
from hedgerow.serve.batching import MOST_BATCHES
from hedgerow.serve.store import BundleInfo

PATIENCE, PAUSE = 1.0, 0.1  # seconds


@dataclass(frozen=True)
class Outcome:
    edition: BundleInfo
    cleaned: list[str]
    verdicts: Verdicts
    unknown_words: int


class Down(Exception):
    """A deployment has no replica that answers."""


class Link:
    """Serve does not retry a call on a replica that died, and waits without end where there is none."""

    def __init__(self, handle: DeploymentHandle) -> None:
        self.handle = handle
        self.recovery: asyncio.Task[None] | None = None

    @property
    def up(self) -> bool:
        return self.recovery is None or self.recovery.done()

    async def _answers(self) -> bool:
        with suppress(RayActorError, TimeoutError):
            await asyncio.wait_for(self.handle.ping.remote(), PATIENCE)
            return True
        return False

    async def _recover(self) -> None:
        while not await self._answers():
            await asyncio.sleep(PAUSE)

    async def __call__(self, *arguments: Any) -> Any:
        call = asyncio.ensure_future(self.handle.remote(*arguments))
        try:
            with suppress(RayActorError):
                while True:
                    if (await asyncio.wait([call], timeout=PATIENCE))[0]:
                        return call.result()
                    if not await self._answers():  # a replica that is only busy does
                        break
        finally:
            call.cancel()
        if self.up:
            self.recovery = asyncio.create_task(self._recover())
        raise Down


class Dispatcher:
    def __init__(self, umps: DeploymentHandle, versions: Sequence[DeploymentHandle]) -> None:
        # Calls go over gRPC, which costs less than Ray's object store does.
        self.umps, *direct = (handle.options(_by_reference=False) for handle in (umps, *versions))
        self.versions = list(map(Link, direct))
        self.threads = ThreadPoolExecutor(MOST_BATCHES + 2)  # `route` blocks while it asks

    async def warm(self, edition: BundleInfo) -> None:
        """One deployment at a time, so that the others go on answering."""
        for handle in (self.umps, *(link.handle for link in self.versions if link.up)):
            with suppress(RayActorError):  # its replacement loads the bundle when first asked
                await handle.broadcast("warm", edition.name).results_async()
        await self.classify(edition, ["warm"] * 32)

    async def _route(self, edition: BundleInfo, windows: Sequence[Windows]) -> Verdicts:
        loop, every = asyncio.get_running_loop(), range(len(edition.versions))
        live = [v for v in every if self.versions[v].up] or list(every)

        async def gather(rows: Mapping[int, Rows]) -> dict[int, Floats]:
            calls = (
                self.versions[live[n]](edition.name, [windows[row] for row in own]) for n, own in rows.items()
            )
            return dict(zip(rows, await asyncio.gather(*calls), strict=True))

        def ask(rows: Mapping[int, Rows]) -> dict[int, Floats]:
            return asyncio.run_coroutine_threadsafe(gather(rows), loop).result()

        verdicts = await loop.run_in_executor(
            self.threads, route, ask, len(windows), len(live), edition.routing, unpredictable()
        )
        return replace(verdicts, versions=np.take(live, verdicts.versions))

    async def classify(self, edition: BundleInfo, texts: Sequence[str]) -> Outcome:
        """It tries until its caller's deadline."""
        while True:
            with suppress(Down, RayActorError):
                cleaned, windows, unknown = await self.umps.remote(edition.name, texts)
                return Outcome(edition, cleaned, await self._route(edition, windows), unknown)
            await asyncio.sleep(PAUSE)
