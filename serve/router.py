"""The ingress deployment: the queue, the bundle being served, and changing it."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress

from prometheus_client import Metric
from ray import serve
from ray.exceptions import RayError
from ray.serve.handle import DeploymentHandle
from starlette.requests import Request
from starlette.responses import Response

from hedgerow.serve.batching import Batcher
from hedgerow.serve.counters import Counters, metrics_page
from hedgerow.serve.dispatch import Dispatcher, Outcome
from hedgerow.serve.interface import Access, Interface
from hedgerow.serve.listener import Listener
from hedgerow.serve.protocol import LIMITS, Refusal
from hedgerow.serve.store import BundleInfo

FOLLOW, PROBE = 1.0, 5.0  # seconds between looks at the shelf, and for a health check to pass


class Router:
    async def __init__(  # type: ignore[misc]
        self,
        shelf: DeploymentHandle,
        umps: DeploymentHandle,
        versions: Sequence[DeploymentHandle],
        access: Access,
        address: tuple[str, int] | None,
    ) -> None:
        self.shelf, self.dispatcher, self.counters = shelf, Dispatcher(umps, versions), Counters()
        self.batcher, self.interface = Batcher(self._answer), Interface(self, access)
        self.changing = asyncio.Lock()
        self.probe: asyncio.Task[Outcome] | None = None
        self.served: BundleInfo | None = await shelf.current.remote()
        self.following = asyncio.create_task(self._follow())
        self.listener = address and Listener(self.interface, address)

    async def __call__(self, request: Request) -> Response:
        """A request that came through Serve's proxy."""
        return await self.interface.answer(request)

    @property
    def edition(self) -> BundleInfo:
        if self.served is None:
            raise Refusal(503, "the bundle is still loading")
        return self.served

    async def _answer(self, texts: list[str]) -> Outcome:
        outcome = await self.dispatcher.classify(self.edition, texts)
        self.counters.count(texts, outcome)
        return outcome

    async def healthy(self) -> bool:
        """Whether a text gets all the way through. Checks need no key, so they share one probe."""
        if self.probe is None or self.probe.done():
            check = self.dispatcher.classify(self.edition, ["health"])
            self.probe = asyncio.create_task(asyncio.wait_for(check, PROBE))
        await asyncio.wait([probe := self.probe])
        return probe.exception() is None

    async def own_metrics(self) -> tuple[str, list[Metric]]:
        return serve.get_replica_context().replica_tag, list(self.counters.registry.collect())

    async def metrics(self) -> bytes:
        here = serve.get_replica_context()
        routers = serve.get_deployment_handle(here.deployment, here.app_name, _check_exists=False)
        answers = await routers.broadcast("own_metrics").results_async(return_exceptions=True)
        return metrics_page(dict(answer for answer in answers if not isinstance(answer, Exception)))

    async def _follow(self) -> None:
        """Another router may have changed the bundle."""
        while True:
            await asyncio.sleep(FOLLOW)
            with suppress(RayError, TimeoutError):
                async with self.changing, asyncio.timeout(PROBE):
                    self.served = await self.shelf.current.remote()

    async def swap(self, contents: Mapping[str, bytes] | None) -> str:
        """Serve this bundle, or with none the last one, once it has answered on every replica."""
        async with self.changing:
            edition = await (self.shelf.add.remote(contents) if contents else self.shelf.previous.remote())
            await asyncio.wait_for(self.dispatcher.warm(edition), 5 * LIMITS.deadline_seconds)
            await self.shelf.promote.remote(edition)
            self.served = edition
        return edition.name

    async def drain(self) -> None:
        if self.listener:
            await self.listener.close()
