"""The deployments behind the router. Each holds its part of the bundle, and of the one before."""

import asyncio
import os
import secrets
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ray.serve.handle import DeploymentHandle

from hedgerow.cluster.ray_internals import over_object_store
from hedgerow.metrics import Floats
from hedgerow.runtime.bundle import Bundle, open_bundle, unpack
from hedgerow.runtime.memory import release_memory
from hedgerow.runtime.reading import Reader
from hedgerow.runtime.spans import Question
from hedgerow.runtime.tokens import Windows
from hedgerow.runtime.version import Job, Version, run_all
from hedgerow.serve.admission import characters
from hedgerow.serve.failures import ReplicaFailure, describe


class _Worker[Part]:
    heavy_niceness = 0
    # From its part, whether the batch is heavy, and the batch, to a result for each item.
    work: Callable[..., Any]

    async def __init__(self, store: DeploymentHandle, versions: Sequence[int] = ()) -> None:  # type: ignore[misc]
        self.store, self.versions, self.name = over_object_store(store), versions, secrets.token_hex(8)
        self.parts: dict[str, Part] = {}
        self.loading = asyncio.Lock()
        # One text cannot be split, so light requests get threads that never wait for a heavy one's.
        count = max(1, len(versions))
        self.threads = {
            False: ThreadPoolExecutor(2 * count),
            True: ThreadPoolExecutor(count, initializer=self._give_way),
        }
        sys.setswitchinterval(0.001)  # a light call needs the interpreter's lock many times
        if info := await self.store.current.remote():
            await self.warm(info.name)

    def _give_way(self) -> None:
        if sys.platform == "linux":  # where this affects only one thread, and those that it starts
            os.nice(self.heavy_niceness)

    def load(self, bundle: Bundle) -> Part:
        raise NotImplementedError

    async def _fetch(self, name: str) -> Bundle:
        """From the disk where that is shared, since the object store would keep the pages that it used."""
        if (place := await self.store.place.remote(name)).is_dir():
            return await asyncio.to_thread(open_bundle, place)
        return await asyncio.to_thread(unpack, await self.store.contents.remote(name))

    async def warm(self, bundle: str) -> None:
        async with self.loading:
            if bundle in self.parts:
                part = self.parts.pop(bundle)
            else:
                part = await asyncio.to_thread(self.load, await self._fetch(bundle))
                release_memory()
            self.parts = dict([*self.parts.items(), (bundle, part)][-2:])

    async def ping(self) -> str:
        return self.name

    async def __call__(self, bundle: str, heavy: bool, *batch: Any) -> tuple[str, Any]:
        if bundle not in self.parts:
            await self.warm(bundle)
        result = self.threads[heavy].submit(self._guarded, self.parts[bundle], (heavy, *batch))
        return self.name, await asyncio.wrap_future(result)

    def _guarded(self, part: Part, batch: tuple[Any, ...]) -> Any:
        try:
            return self.work(part, *batch)
        except BaseException as error:  # a panic in the tokenizer is no Exception
            failure = ReplicaFailure(describe(error))
        raise failure  # out here it does not carry the original, which Serve would log


class UmpsReplica(_Worker[Reader]):
    """Screens, cleans and tokenises."""

    def load(self, bundle: Bundle) -> Reader:
        """The bundle's reader, ready for use."""
        return bundle.reader().loaded()

    @staticmethod
    def work(
        part: Reader, _heavy: bool, texts: Sequence[str], questions: Sequence[Question] = ()
    ) -> list[Any]:
        """Each text's reading, its unknown words and its share of the time, or else each question's spans."""
        if questions:
            return [question.answer(part) for question in questions]
        start, readings = time.perf_counter(), part(texts)
        unknown = [part.umps.unknown_words(one.cleaned) if part.umps else 0 for one in readings]
        pace = (time.perf_counter() - start) / sum(map(characters, texts))
        return list(zip(readings, unknown, (pace * characters(text) for text in texts), strict=True))


class VersionReplica(_Worker[dict[int, Version]]):
    """Runs its `versions`."""

    # Short of CPU, light work goes first. UMPS cannot do this: its heavy thread holds the interpreter's lock.
    heavy_niceness = 10

    def load(self, bundle: Bundle) -> dict[int, Version]:
        """A bundle with one version leaves any other deployments idle."""
        return {
            index: bundle.version(index) for index in self.versions if index < len(bundle.manifest.versions)
        }

    @staticmethod
    def work(part: dict[int, Version], heavy: bool, ids: Windows, noise: Floats, index: int) -> Floats:
        """[windows, draws, labels]."""
        return run_all([(part[index], Job(ids, noise))], queue=heavy)[0]
