"""The deployments behind the router."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import ray

from hedgerow.metrics import Floats
from hedgerow.runtime.bundle import Bundle, unpack
from hedgerow.runtime.classifier import Reader, unpredictable
from hedgerow.runtime.routing import gumbel_noise
from hedgerow.runtime.tokens import Windows, tokenize
from hedgerow.runtime.version import Version


@dataclass(frozen=True)
class Parcel:
    """A bundle in Ray's object store: any node can open it, and a rebuild on disk cannot change it."""

    contents: ray.ObjectRef

    @contextmanager
    def opened(self) -> Iterator[Bundle]:
        with tempfile.TemporaryDirectory() as folder:
            yield unpack(ray.get(self.contents), Path(folder))


class UmpsReplica:
    def __init__(self, parcel: Parcel) -> None:
        with parcel.opened() as bundle:
            self.reader = Reader(bundle)
        self.reader(["lo4ds the wrd l*sts"])

    async def __call__(self, texts: Sequence[str]) -> tuple[list[Windows], int, int]:
        """Each text's tokens, and the two signs of an attack: texts changed, and words still unknown."""
        cleaned, umps = list(map(self.reader.clean, texts)), self.reader.umps
        changed = sum(old != new for old, new in zip(texts, cleaned, strict=True))
        return (
            tokenize(self.reader.tokenizer, cleaned),
            changed,
            sum(map(umps.unknown_words, cleaned)) if umps else 0,
        )


class VersionReplica:
    def __init__(self, parcel: Parcel, index: int) -> None:
        with parcel.opened() as bundle:
            self.version, self.flagged = Version(bundle.model_file(index)), bundle.flagged

    async def __call__(self, texts: Sequence[Windows]) -> Floats:
        return self.version.logits(texts, gumbel_noise(len(texts), unpredictable()), self.flagged)
