"""The one inference pipeline, for `predict`, the server and the audit. A backend does all of its I/O."""

import math
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol

import numpy as np

from hedgerow.alarms import alarm_chances, with_alarms
from hedgerow.decision import DecisionRule, log_odds
from hedgerow.metrics import Bools, Floats, Ints
from hedgerow.runtime.bundle import BundleInfo
from hedgerow.runtime.reading import Reading
from hedgerow.runtime.routing import Opinions, Routing, Verdicts
from hedgerow.runtime.spans import Span
from hedgerow.runtime.version import Job


class Backend(Protocol):
    """Where UMPS and the versions run: in this process, or in other deployments."""

    async def read(self, texts: Sequence[str]) -> list[Reading]:
        """Screen each text, and clean and tokenise those that the screen leaves open."""

    async def score(self, jobs: Mapping[int, Job]) -> Mapping[int, Floats]:
        """By version, its logits for a job: [windows, draws, labels]."""


@dataclass(frozen=True)
class Outcome:
    """How each text was read, and what was decided."""

    readings: list[Reading]
    verdicts: Verdicts
    spans: Sequence[Sequence[Span]] = ()  # for each text, where they were asked for


def _labelled_whole(rule: DecisionRule, pooled: Floats, first: Floats, windows: Ints) -> Floats:
    """A few words may show that a text is flagged. If it is flagged whole too, that tells better as what."""
    is_whole = rule.is_flagged(rule.verdict(first[:, 0])) & (windows == 1)
    alarms = log_odds(alarm_chances(rule, rule.scores(pooled.astype(float)))).astype(pooled.dtype)
    return np.where(is_whole[:, None, None], with_alarms(rule, first, alarms), pooled)


def pool_readings(routing: Routing, logits: Floats, readings: Sequence[Reading]) -> Floats:
    """From the logits of each text's pieces to [texts, draws, labels], with the screen's say added."""
    rule, screen, counts = routing.rule, routing.screen, [len(one.pieces) for one in readings]
    if not (screen and rule.flagged):
        return rule.pool(logits, counts)
    if len(logits) > len(readings):
        whole, shifts = [], []
        for one in readings:
            # The more suspect places, the more chances that one looks bad. Honest texts have few guesses.
            crowding = screen.thresholds.growth * math.log(max(1, len(one.excerpts)))
            shifts += [crowding] * (len(one.windows) + len(one.excerpts)) + [0.0] * len(one.guesses)
            whole += [True] * len(one.windows) + [False] * (len(one.excerpts) + len(one.guesses))
        logits = logits - np.outer(shifts, screen.flagged).astype(logits.dtype)[:, None]
        first, logits = logits[np.cumsum(counts) - counts], rule.pool(logits, counts, np.array(whole))
        if len(rule.flagged) > 1 and not rule.multi_label:
            logits = _labelled_whole(rule, logits, first, np.array([len(one.windows) for one in readings]))
    return logits + screen.say(screen_scores(readings))[:, None]


async def score_texts(
    backend: Backend, routing: Routing, readings: Sequence[Reading], noise: Floats, rows: Mapping[int, Ints]
) -> dict[int, Floats]:
    """By version, its logits for its own `rows` of the texts: [rows, draws, labels]."""
    jobs, asked = {}, {v: [readings[row] for row in own] for v, own in rows.items() if len(own)}
    for v, own in asked.items():
        parts = [one.pieces for one in own]
        jobs[v] = Job(list(chain(*parts)), noise[rows[v]].repeat(list(map(len, parts)), 0))
    answers = await backend.score(jobs) if jobs else {}
    return {v: pool_readings(routing, answers[v], own) for v, own in asked.items()}


async def route(
    backend: Backend,
    info: BundleInfo,
    readings: Sequence[Reading],
    seed: int | None,
    live: Sequence[int],
    caught: Bools | bool = False,
) -> Verdicts:
    """Each text goes to the version drawn for it, and a close call to others too."""
    routing = info.routing
    draws = routing.draw([reading.cleaned for reading in readings], live, info.key, seed)
    logits = np.zeros((len(info.versions), len(readings), 2, len(info.labels)), np.float32)
    opinions = Opinions.before_asking(draws.versions, logits)
    for wanted in routing.consult(opinions, sorted(live), caught):
        rows = dict(enumerate(map(np.flatnonzero, wanted)))
        for v, own in (await score_texts(backend, routing, readings, draws.noise, rows)).items():
            logits[v, rows[v]] = own
    return routing.settle(opinions)


def screen_scores(readings: Sequence[Reading]) -> Floats:
    """A row for each text. It is empty where the bundle has no screen."""
    return np.array([reading.scores for reading in readings], np.float32)


async def decide(
    backend: Backend,
    info: BundleInfo,
    readings: Sequence[Reading],
    seed: int | None = None,
    live: Sequence[int] | None = None,
) -> Verdicts:
    """By the screen where it is sure, and otherwise by the versions that are `live`, by default all."""
    routing, live = info.routing, live or range(len(info.versions))
    if not (routing.screen and readings):
        return await route(backend, info, readings, seed, live)
    screened = routing.screen(screen_scores(readings))
    if not len(rows := np.flatnonzero(~screened.decided)):
        return routing.behind_screen(screened, None, rows)
    routed = await route(
        backend, info, [readings[row] for row in rows.tolist()], seed, live, screened.caught[rows]
    )
    return routing.behind_screen(screened, routed, rows)


async def classify(
    backend: Backend,
    info: BundleInfo,
    texts: Sequence[str],
    seed: int | None = None,
    live: Sequence[int] | None = None,
) -> Outcome:
    """From raw texts to verdicts."""
    readings = await backend.read(texts)
    return Outcome(readings, await decide(backend, info, readings, seed, live))


def run_now[T](steps: Coroutine[Any, Any, T]) -> T:
    """The pipeline's result on a backend that never waits. Unlike `asyncio.run`, it works inside a loop."""
    try:
        steps.send(None)
    except StopIteration as done:
        return done.value
    raise RuntimeError("this backend waits, so it needs an event loop")
