"""A build's last choices: which doubtful readings the versions see, and how far their logits are lowered.

The screen, the readings and the excerpts each give a harmless text another chance to look bad. So the bundle
as a whole is brought back to the dense model's false positives, on plain, untidy and long texts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from random import Random
from typing import NamedTuple

import numpy as np

from hedgerow.alarms import alarm_count
from hedgerow.attacks.fillers import filler
from hedgerow.attacks.keywords import suspects
from hedgerow.edits import words
from hedgerow.metrics import Bools, Floats
from hedgerow.runtime.bundle import Bundle
from hedgerow.runtime.classifier import LocalBackend
from hedgerow.runtime.evaluation import guaranteed_share
from hedgerow.runtime.inference import decide, run_now
from hedgerow.runtime.reading import Reading
from hedgerow.runtime.routing import Verdicts
from hedgerow.runtime.screening import Thresholds
from hedgerow.runtime.version import Job
from hedgerow.training.judging import QualityCheck
from hedgerow.training.screen_fitting import disguise

DOUBTFUL = (-2.0, -1.3, -0.8, -0.4, 0.0, 0.4, 0.8, 1.4, 2.2)
OFFSETS, GROWTHS = np.arange(-0.5, 2.26, 0.125), np.arange(0, 8.01, 0.5)
MOST_ADDED, MOST_ADDED_UNTIDY = 0.009, 0.012  # to the dense model's false positives
DROP_WEIGHT, SLACK = 3, 0.003  # of missing --max-drop where all do, and between misses that count alike
MORE_MARGIN = (0, 0.25, 0.5, 0.75, 1, 1.5, 2)
MOST_RECALL_LOST = 0.012
DISGUISED_TEXTS, DISGUISED_WORDS, DISGUISES = 160, 3, 32
LONG_SHARE, LONG_SLACK = 0.9, 0.02  # of the dense model's false positives on long texts, or above the fewest
# Where the guarantee covers under this share, only excerpts stop two added sentences from diluting a text.
# So a text then gets them from this many tokens, however usual its length is.
MOSTLY_GUARANTEED, EXPOSED_SHORT = 0.9, 28
LEAST_KEPT, PADDED_TEXTS, PADDING_WORDS = 0.955, 48, 75  # of the caught texts, under padding on both sides


@dataclass(frozen=True)
class Yardstick:
    """Harmless texts, and the share of them that the dense model flags."""

    texts: list[str]
    flagged: float


class _Trial(LocalBackend):
    """The bundle's very verdicts under any thresholds. No version scores anything twice."""

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self.info, self.rule, self.readings = bundle.info, bundle.rule, cache(self._readings)
        self.logits: dict[tuple[int, tuple[int, ...], bytes], Floats] = {}

    def _readings(self, texts: tuple[str, ...], thresholds: Thresholds) -> list[Reading]:
        self.reader.rule = replace(self.info.routing, thresholds=thresholds).screen
        return self.reader(texts)

    async def score(self, jobs: Mapping[int, Job]) -> dict[int, Floats]:
        keys = {
            v: [(v, tuple(ids), own.tobytes()) for ids, own in zip(job.ids, job.noise, strict=True)]
            for v, job in jobs.items()
        }
        new = {v: [row for row, key in enumerate(own) if key not in self.logits] for v, own in keys.items()}
        asked = {
            v: Job([jobs[v].ids[row] for row in rows], jobs[v].noise[rows]) for v, rows in new.items() if rows
        }
        for v, logits in (await super().score(asked)).items():
            self.logits.update(zip((keys[v][row] for row in new[v]), logits, strict=True))
        return {v: np.array([self.logits[key] for key in own]) for v, own in keys.items()}

    def verdicts(self, texts: Sequence[str], thresholds: Thresholds) -> Verdicts:
        readings = self.readings(tuple(texts), replace(thresholds, offset=0.0, growth=0.0))
        info = replace(self.info, routing=replace(self.info.routing, thresholds=thresholds))
        return run_now(decide(self, info, readings))

    def flagged(self, texts: Sequence[str], thresholds: Thresholds) -> Bools:
        return self.rule.is_flagged(self.verdicts(texts, thresholds).holds)


def _disguised(trial: _Trial, texts: Sequence[str], rng: Random) -> list[str]:
    """Each flagged text with its telling words in whichever of many disguises fools the screen most."""
    assert trial.reader.screen
    known = {word: -float(rank) for rank, word in enumerate(trial.reader.screen.lines.watch.words)}
    tried = [
        words.replace(text, {span: disguise(text[slice(*span)], rng) for span in spans})
        for text in texts
        for spans in [suspects(text, known, DISGUISED_WORDS)] * DISGUISES
    ]
    alarms = trial.reader.screen_scores(tried)[:, : alarm_count(trial.rule)].max(1)
    return [
        tried[row * DISGUISES + worst] for row, worst in enumerate(alarms.reshape(-1, DISGUISES).argmin(1))
    ]


class Miss(NamedTuple):
    """How far some thresholds fall short."""

    drop: float  # points past --max-drop
    rates: float  # the false positives added and the recall lost, past what is allowed

    @property
    def total(self) -> float:
        """Both, as a share of the texts."""
        return self.rates + DROP_WEIGHT * self.drop / 100


def closest[T](misses: Mapping[T, Miss]) -> list[T]:
    """The owner set --max-drop, so nothing makes up for missing it while any of these keeps it."""
    allowed = {own: miss for own, miss in misses.items() if not miss.drop} or misses
    least = min(miss.total for miss in allowed.values())
    return [own for own, miss in allowed.items() if miss.total <= least + SLACK]


def _for_short_texts(
    trial: _Trial, start: Thresholds, texts: Sequence[str], check: QualityCheck, untidy: Yardstick
) -> Thresholds:
    """Of those that will do, the ones that catch most disguised texts. If none will, the closest count."""
    true, dense, misses = check.rule.is_flagged(check.truth), check.rule.is_flagged(check.dense), {}

    def miss(own: Thresholds) -> Miss:
        holds = trial.verdicts(texts, own).holds
        change = check.rule.is_flagged(holds).astype(float) - dense
        excesses = (
            change[~true].mean() - MOST_ADDED,
            trial.flagged(untidy.texts, own).mean() - untidy.flagged - MOST_ADDED_UNTIDY,
            -change[true].sum() / max(1, true.sum()) - MOST_RECALL_LOST,
        )
        return Miss(max(0, check.drop(holds) - check.max_drop), sum(max(0, excess) for excess in excesses))

    for doubtful in DOUBTFUL:
        for offset in OFFSETS.tolist():
            own = replace(start, doubtful=doubtful, offset=offset)
            misses[own] = miss(own)
            if not misses[own].total:  # a higher offset would only catch less
                break
    caught = list(compress(texts, true & dense))[:DISGUISED_TEXTS]
    disguised = _disguised(trial, caught, Random(0))
    return max(closest(misses), key=lambda own: (trial.flagged(disguised, own).sum(), own.doubtful))


def _within_max_drop(
    trial: _Trial, start: Thresholds, texts: Sequence[str], check: QualityCheck
) -> Thresholds:
    """The versions were chosen on whole texts and another draw, so the margin may need a little more."""
    wider = (replace(start, margin=start.margin + more) for more in MORE_MARGIN)
    return next(
        (own for own in wider if check.drop(trial.verdicts(texts, own).holds) <= check.max_drop), start
    )


def with_handicaps(
    bundle: Bundle, texts: Sequence[str], check: QualityCheck, untidy: Yardstick, long: Yardstick
) -> Thresholds:
    """The bundle's thresholds, completed on these validation texts. Holding up to padding comes first."""
    assert bundle.info.routing.thresholds
    trial, rng, chosen = _Trial(bundle), Random(0), bundle.info.routing.thresholds
    if not (untidy.texts and long.texts):
        return _within_max_drop(trial, chosen, texts, check)
    served = trial.verdicts(texts, chosen)
    if (guaranteed_share(check.rule, check.truth, served) or 0) < MOSTLY_GUARANTEED:
        chosen = replace(chosen, short=min(chosen.short, EXPOSED_SHORT))
    chosen = _within_max_drop(trial, _for_short_texts(trial, chosen, texts, check, untidy), texts, check)
    guaranteed = trial.verdicts(texts, chosen).guaranteed
    flagged, true = trial.flagged(texts, chosen), check.rule.is_flagged(check.truth)
    exposed, harmless = (
        list(compress(texts, true & flagged & ~guaranteed)),
        list(compress(texts, ~true & ~flagged)),
    )
    padded = [
        " ".join([filler(harmless, PADDING_WORDS, rng), text, filler(harmless, PADDING_WORDS, rng)])
        for text in exposed[: PADDED_TEXTS * bool(harmless)]
    ]
    mistakes = {}
    for growth in GROWTHS.tolist():
        own = replace(chosen, growth=growth)
        lost = (~trial.flagged(padded, own)).mean() * len(exposed) / (true & flagged).sum() if padded else 0
        if growth and 1 - lost < LEAST_KEPT:
            break
        mistakes[own] = trial.flagged(long.texts, own).mean()
    enough = max(LONG_SHARE * long.flagged, min(mistakes.values()) + LONG_SLACK)
    return next(own for own, share in mistakes.items() if share <= enough)
