"""The randomized router: texts go through UMPS to the drawn versions, many requests at a time."""

import asyncio
from collections.abc import Mapping, Sequence

import numpy as np
from ray import serve
from ray.exceptions import RayActorError
from ray.serve.handle import DeploymentHandle

from hedgerow.metrics import Floats, Ints
from hedgerow.runtime.classifier import unpredictable
from hedgerow.runtime.routing import Routing, Rows, Verdicts, route
from hedgerow.runtime.tokens import Windows
from hedgerow.serve.counters import Counters

ATTEMPTS = 3  # Serve does not retry a call on a replica that died


class Dispatcher:
    def __init__(
        self,
        umps: DeploymentHandle,
        versions: Sequence[DeploymentHandle],
        routing: Routing,
        counters: Counters,
    ) -> None:
        self.umps, self.versions, self.routing, self.counters = umps, versions, routing, counters

    async def _route(self, windows: Sequence[Windows]) -> Verdicts:
        loop = asyncio.get_running_loop()

        async def gather(rows: Mapping[int, Rows]) -> dict[int, Floats]:
            calls = (self.versions[v].remote([windows[row] for row in own]) for v, own in rows.items())
            return dict(zip(rows, await asyncio.gather(*calls), strict=True))

        def ask(rows: Mapping[int, Rows]) -> dict[int, Floats]:
            return asyncio.run_coroutine_threadsafe(gather(rows), loop).result()

        return await asyncio.to_thread(
            route, ask, len(windows), len(self.versions), self.routing, unpredictable()
        )

    async def verdicts(self, texts: Sequence[str], attempts: int = ATTEMPTS) -> tuple[Verdicts, int, int]:
        try:
            windows, changed, unknown = await self.umps.remote(texts)
            return await self._route(windows), changed, unknown
        except RayActorError:
            if attempts == 1:
                raise
            return await self.verdicts(texts, attempts - 1)

    # A hop between deployments costs more than a short text does, so each is paid once for a batch.
    @serve.batch(max_batch_size=256, batch_wait_timeout_s=0, max_concurrent_batches=2)
    async def predict(self, requests: list[list[str]]) -> list[tuple[Ints, Floats]]:
        verdicts, changed, unknown = await self.verdicts([text for texts in requests for text in texts])
        self.counters.count(verdicts, changed, unknown)
        ends = np.cumsum(list(map(len, requests)))[:-1]
        return list(zip(np.split(verdicts.classes, ends), np.split(verdicts.scores, ends), strict=True))
