"""The one inference pipeline, for `predict`, the server and the audit. A backend does all of its I/O."""

from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from hedgerow.decision import DecisionRule
from hedgerow.metrics import Floats, Ints
from hedgerow.runtime.bundle import BundleInfo
from hedgerow.runtime.reading import Reading
from hedgerow.runtime.routing import Verdicts
from hedgerow.runtime.version import Job

T = TypeVar("T")


class Backend(Protocol):
    """Where UMPS and the versions run: in this process, or in other deployments."""

    async def read(self, texts: Sequence[str]) -> list[Reading]:
        """Clean and tokenise each text."""

    async def score(self, jobs: Mapping[int, Job]) -> Mapping[int, Floats]:
        """By version, its logits for a job: [windows, draws, labels]."""


@dataclass(frozen=True)
class Outcome:
    """How each text was read, and what was decided."""

    readings: list[Reading]
    verdicts: Verdicts


async def score_texts(
    backend: Backend, rule: DecisionRule, readings: Sequence[Reading], noise: Floats, rows: Mapping[int, Ints]
) -> dict[int, Floats]:
    """By version, its logits for its own `rows` of the texts: [rows, draws, labels]."""
    counts = {v: [len(readings[row].windows) for row in own] for v, own in rows.items() if len(own)}
    jobs = {
        v: Job([ids for row in rows[v] for ids in readings[row].windows], noise[rows[v]].repeat(own, 0))
        for v, own in counts.items()
    }
    answers = await backend.score(jobs) if jobs else {}
    return {v: rule.pool(answers[v], own) for v, own in counts.items()}


async def route(
    backend: Backend, info: BundleInfo, readings: Sequence[Reading], seed: int | None, live: Sequence[int]
) -> Verdicts:
    """Each text goes to the version drawn for it, and a close call to the others too."""
    routing = info.routing
    draws = routing.draw([reading.cleaned for reading in readings], live, info.key, seed)
    logits = np.zeros((len(info.versions), len(readings), 2, len(info.labels)), np.float32)

    async def ask(rows: Mapping[int, Ints]) -> None:
        for v, own in (await score_texts(backend, routing.rule, readings, draws.noise, rows)).items():
            logits[v, rows[v]] = own

    await ask({v: np.flatnonzero(draws.versions == v) for v in live})
    close = routing.close_calls(drawn := logits[draws.versions, np.arange(len(readings))])
    await ask({v: np.flatnonzero(close & (draws.versions != v)) for v in live})
    return routing.settle(drawn, draws.versions, close, logits[list(live)][:, close, 0])


async def classify(
    backend: Backend,
    info: BundleInfo,
    texts: Sequence[str],
    seed: int | None = None,
    live: Sequence[int] | None = None,
) -> Outcome:
    """From raw texts to verdicts. `live` are the versions that are up, by default all of them.

    `route` takes any subset of the readings, so a stage between the two may decide some texts itself.
    """
    readings = await backend.read(texts)
    return Outcome(readings, await route(backend, info, readings, seed, live or range(len(info.versions))))


def run_now(steps: Coroutine[Any, Any, T]) -> T:
    """The pipeline's result on a backend that never waits. Unlike `asyncio.run`, it works inside a loop."""
    try:
        steps.send(None)
    except StopIteration as done:
        return done.value
    raise RuntimeError("this backend waits, so it needs an event loop")
