"""The router with its deployments in this process: real HTTP, queues and models, and no Ray cluster."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

import httpx

from hedgerow.runtime.bundle import MANIFEST, open_bundle
from hedgerow.runtime.saving import write_bundle
from hedgerow.serve.counters import Counters, metrics_page
from hedgerow.serve.dispatch import Dispatcher
from hedgerow.serve.handover import bind
from hedgerow.serve.interface import Access, Interface
from hedgerow.serve.listener import Listener
from hedgerow.serve.workers import UmpsReplica, VersionReplica

BUNDLE = Path(__file__).parent / "released/format-1-default"


def altered(out, replaced=None, **changes):
    """A sealed copy of the bundle, with some files or some of its manifest changed."""
    old = open_bundle(BUNDLE)
    files = {name: old.files[name] for name in old.manifest.files if name != MANIFEST} | (replaced or {})
    write_bundle(out, old.manifest.model_copy(update=changes).for_files(files), files)
    return out


class LocalLink:
    """It keeps every batch, and awaits `before(heavy, items)` ahead of working on it."""

    up = True

    def __init__(self, work, part):
        self.work, self.part, self.batches, self.before = work, part, [], None

    def replicas(self):
        return 1

    async def __call__(self, _bundle, heavy, *batch):
        self.batches.append(batch[0])
        if self.before:
            await self.before(heavy, batch[0])
        return await asyncio.to_thread(self.work, self.part, heavy, *batch)


@asynccontextmanager
async def local_server(folder=BUNDLE, labels_only=False):
    """Yields a client and the server's `Interface`."""
    bundle, counters = open_bundle(folder), Counters(not labels_only)
    versions = [
        LocalLink(VersionReplica.work, {n: bundle.version(n)}) for n in range(len(bundle.info.versions))
    ]
    dispatcher = Dispatcher(LocalLink(UmpsReplica.work, bundle.reader()), versions, counters)

    async def metrics():
        return metrics_page({"only": list(counters.registry.collect())})

    interface = Interface(dispatcher, Access(None, labels_only), metrics)
    interface.served = bundle.info
    listener = Listener(interface, listening := bind("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listening.getsockname()[1]}"
    try:
        async with httpx.AsyncClient(base_url=url, timeout=90) as client:
            yield client, interface
    finally:
        await listener.close(5)


async def until(holds):
    async with asyncio.timeout(60):
        while not holds():
            await asyncio.sleep(0.01)
