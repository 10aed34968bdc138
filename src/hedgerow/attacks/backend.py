"""The inference pipeline's backend in an audit: it remembers answers, and shares batches between attacks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hedgerow.attacks.lockstep import wait_for
from hedgerow.metrics import Floats
from hedgerow.runtime.classifier import LocalBackend
from hedgerow.runtime.inference import run_now
from hedgerow.runtime.reading import Reading
from hedgerow.runtime.routing import HEADS
from hedgerow.runtime.version import Job


class Query(NamedTuple):
    """One window for one version, under some draws of the gate's noise."""

    version: int
    ids: tuple[int, ...]
    noise: bytes


class CachingBackend:
    """A draw costs next to nothing beside a window, so each window is also scored under `spare_noise`."""

    def __init__(self, local: LocalBackend, spare_noise: Floats) -> None:
        self.local, self.spare_noise = local, spare_noise
        self._readings: dict[str, Reading] = {}
        self._logits: dict[Query, Floats] = {}

    async def read(self, texts: Sequence[str]) -> list[Reading]:
        """Screen each text, and clean and tokenise those that the screen leaves open."""
        if new := [text for text in dict.fromkeys(texts) if text not in self._readings]:
            self._readings.update(zip(new, await self.local.read(new), strict=True))
        return [self._readings[text] for text in texts]

    async def score(self, jobs: Mapping[int, Job]) -> dict[int, Floats]:
        """By version, its logits for a job. Other attacks take their turn while any are missing."""
        asked = {
            v: [Query(v, tuple(ids), noise.tobytes()) for ids, noise in zip(job.ids, job.noise, strict=True)]
            for v, job in jobs.items()
        }
        wait_for([query for own in asked.values() for query in own if query not in self._logits])
        return {v: np.array([self._logits[query] for query in own]) for v, own in asked.items()}

    def fetch(self, queries: list[Query]) -> list[Floats]:
        """Answer the waiting attacks, with one pass of a version over each distinct window."""
        spare = self.spare_noise.tobytes()
        wanted: dict[int, dict[tuple[int, ...], dict[bytes, None]]] = defaultdict(dict)
        for version, ids, noise in queries:
            wanted[version].setdefault(ids, {spare: None})[noise] = None
        jobs = {}
        for version, windows in wanted.items():
            rows = [b"".join(noises) for noises in windows.values()]
            longest = max(map(len, rows))
            padded = np.frombuffer(b"".join(row.ljust(longest, b"\0") for row in rows), np.float32)
            jobs[version] = Job(list(map(list, windows)), padded.reshape(len(rows), -1, HEADS))
        for version, logits in run_now(self.local.score(jobs)).items():
            for (ids, noises), own in zip(wanted[version].items(), logits, strict=True):
                for noise in noises:
                    draws = len(noise) // self.spare_noise[0].nbytes
                    self._logits[Query(version, ids, noise)], own = own[:draws], own[draws:]
        return [self._logits[query] for query in queries]
