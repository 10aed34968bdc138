"""The deployments behind the router. Each holds its part of the bundle, and of the one before."""

import asyncio
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from ray.serve.handle import DeploymentHandle

from hedgerow.metrics import Floats
from hedgerow.runtime.bundle import Bundle, unpack
from hedgerow.runtime.classifier import Reader, unpredictable
from hedgerow.runtime.routing import gumbel_noise
from hedgerow.runtime.tokens import Windows, tokenize
from hedgerow.runtime.version import Version

Part = TypeVar("Part")


class _Worker(Generic[Part]):
    async def start(self, shelf: DeploymentHandle) -> None:
        self.shelf, self.loading = shelf, asyncio.Lock()
        self.parts: dict[str, Part] = {}
        if edition := await shelf.current.remote():
            await self.warm(edition.name)

    def load(self, bundle: Bundle) -> Part:
        raise NotImplementedError

    def _open(self, contents: Mapping[str, bytes]) -> Part:
        with tempfile.TemporaryDirectory() as folder:
            return self.load(unpack(contents, Path(folder)))

    async def warm(self, name: str) -> None:
        async with self.loading:
            if name in self.parts:
                part = self.parts.pop(name)
            else:
                part = await asyncio.to_thread(self._open, await self.shelf.contents.remote(name))
            self.parts = dict([*self.parts.items(), (name, part)][-2:])

    async def part(self, name: str) -> Part:
        if name not in self.parts:
            await self.warm(name)
        return self.parts[name]

    async def ping(self) -> None:
        pass


class UmpsReplica(_Worker[Reader]):
    async def __init__(self, shelf: DeploymentHandle) -> None:  # type: ignore[misc]
        await self.start(shelf)

    def load(self, bundle: Bundle) -> Reader:
        (reader := Reader(bundle))(["lo4ds the wrd l*sts"])
        return reader

    async def __call__(self, name: str, texts: Sequence[str]) -> tuple[list[str], list[Windows], int]:
        """The cleaned texts, their tokens, and how many of their words are still unknown."""
        reader = await self.part(name)
        cleaned = list(map(reader.clean, texts))
        unknown = sum(map(reader.umps.unknown_words, cleaned)) if reader.umps else 0
        return cleaned, tokenize(reader.tokenizer, cleaned), unknown


class VersionReplica(_Worker[tuple[Version, tuple[int, ...]] | None]):
    async def __init__(self, shelf: DeploymentHandle, index: int) -> None:  # type: ignore[misc]
        self.index = index
        await self.start(shelf)

    def load(self, bundle: Bundle) -> tuple[Version, tuple[int, ...]] | None:
        """A bundle with one version leaves the other deployments idle."""
        if self.index >= len(bundle.versions):
            return None
        return Version(bundle.model_file(self.index)), bundle.flagged

    async def __call__(self, name: str, texts: Sequence[Windows]) -> Floats:
        part = await self.part(name)
        assert part is not None
        version, flagged = part
        noise = gumbel_noise(len(texts), unpredictable())
        return await asyncio.to_thread(version.logits, texts, noise, flagged)
