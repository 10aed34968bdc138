"""The ingress deployment: listening, the bundle being served, and changing it."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from prometheus_client import Metric
from ray import serve
from ray.serve.handle import DeploymentHandle
from starlette.requests import Request
from starlette.responses import Response

from hedgerow.cluster.ray_internals import delete_own_application, over_object_store, own_deployment
from hedgerow.runtime.bundle import BundleInfo
from hedgerow.serve.counters import Counters, metrics_page
from hedgerow.serve.dispatch import Dispatcher
from hedgerow.serve.events import log
from hedgerow.serve.handover import DRAIN, FAREWELL, Loan
from hedgerow.serve.interface import Access, Interface
from hedgerow.serve.limits import LIMITS
from hedgerow.serve.link import Link
from hedgerow.serve.listener import Listener

FOLLOW, PATIENCE = 1.0, 5.0  # seconds between looks at the store, and for it to answer
ROLL_CALL = 2.0  # seconds


class Router:
    """With `lender`, the path of `hedgerow serve`'s Unix socket, it listens on that command's port."""

    async def __init__(  # type: ignore[misc]
        self,
        store: DeploymentHandle,
        umps: DeploymentHandle,
        versions: Sequence[DeploymentHandle],
        access: Access,
        lender: Path | None,
    ) -> None:
        self.store, self.counters, self.changing = (
            over_object_store(store),
            Counters(not access.labels_only),
            asyncio.Lock(),
        )
        links = {handle.deployment_name: Link(handle) for handle in versions}
        self.dispatcher = Dispatcher(
            Link(umps), [links[own.deployment_name] for own in versions], self.counters
        )
        self.interface = Interface(self.dispatcher, access, self._metrics)
        self.interface.served = await self.store.current.remote()
        self.following = [asyncio.create_task(self._follow()), asyncio.create_task(self._call_the_roll())]
        if lender:
            self.listening = asyncio.create_task(self._listen(lender))
        else:
            self._log_start()

    def _log_start(self) -> None:
        served = self.interface.served
        log(f"The router has started{f', with bundle {served.name}' if served else ''}.")

    async def __call__(self, request: Request) -> Response:
        """A request that came through Serve's proxy."""
        return await self.interface.answer(request)

    async def _listen(self, lender: Path) -> None:
        with suppress(ConnectionError, FileNotFoundError):
            loan = Loan(lender)
            log.errors = loan.errors
            self._log_start()
            listener = Listener(self.interface, loan.listening)
            recalled = await loan.recalled()
            await listener.close(DRAIN)
            self.interface.refuse_the_rest()
            await listener.close(FAREWELL)
            loan.close()
            if recalled:
                return
        # The command was killed, and on a shared cluster nothing else would end its deployments.
        await asyncio.to_thread(delete_own_application)

    async def own_metrics(self) -> tuple[str, list[Metric]]:
        """This replica's name and counts."""
        return serve.get_replica_context().replica_tag, list(self.counters.registry.collect())

    async def _metrics(self) -> bytes:
        answers = await own_deployment().broadcast("own_metrics").results_async(return_exceptions=True)
        return metrics_page(dict(answer for answer in answers if not isinstance(answer, Exception)))

    async def _follow(self) -> None:
        """Another router may have changed the bundle."""
        while True:
            await asyncio.sleep(FOLLOW)
            with suppress(Exception):  # the store is restarting
                async with self.changing, asyncio.timeout(PATIENCE):
                    self._serve(await self.store.current.remote())

    async def _call_the_roll(self) -> None:
        while True:
            await asyncio.gather(*(link.roll_call() for link in self.dispatcher.links))
            await asyncio.sleep(ROLL_CALL)

    def _serve(self, info: BundleInfo | None) -> None:
        old, self.interface.served = self.interface.served, info
        if info and not old:
            log(f"Serving bundle {info.name}.")
        elif info and old and info.name != old.name:
            log(f"Swapped bundle {old.name} for {info.name}.")

    async def swap(self, contents: Mapping[str, bytes] | None) -> str:
        """Serve this bundle, or with none the last one, once it has answered on every replica."""
        async with self.changing:
            info = await (self.store.add.remote(contents) if contents else self.store.previous.remote())
            await asyncio.wait_for(self.dispatcher.warm(info), 5 * LIMITS.deadline_seconds)
            await self.store.promote.remote(info)
            self._serve(info)
        return info.name
