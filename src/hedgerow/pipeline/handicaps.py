"""A build's last choices: which doubtful readings the versions see, and how far their logits are lowered.

The screen, the readings and the excerpts each give a harmless text another chance to look bad. So the bundle
as a whole is brought back to the dense model's false positives, on plain, untidy and long texts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from random import Random

import numpy as np

from hedgerow.attacks.fillers import filler
from hedgerow.metrics import Bools, Floats
from hedgerow.runtime.bundle import Bundle
from hedgerow.runtime.inference import pool_readings, screen_scores
from hedgerow.runtime.reading import Reading
from hedgerow.runtime.routing import HEADS
from hedgerow.runtime.screening import Screened, ScreenRule, Thresholds
from hedgerow.runtime.version import Job, run_all
from hedgerow.training.judging import QualityCheck

DOUBTFUL, OFFSETS, GROWTHS = (
    (0.2, 0.28, 0.36, 0.44, 0.52, 0.7),
    np.arange(-0.5, 1.51, 0.125),
    np.arange(0, 6.01, 0.125),
)
MOST_ADDED, MOST_ADDED_UNTIDY = 0.006, 0.011  # to the dense model's false positives
MOST_RECALL_LOST = 0.011
LONG_SHARE, LONG_SLACK = 0.9, 0.03  # of the dense model's false positives on long texts, or above the fewest
LEAST_KEPT, PADDED_TEXTS, PADDING_WORDS = 0.965, 48, 75  # of the caught texts, under padding on both sides


@dataclass(frozen=True)
class Yardstick:
    """Harmless texts, and the share of them that the dense model flags."""

    texts: list[str]
    flagged: float


class _Trial:
    """The versions' joint verdicts under any thresholds. Each window and excerpt is run once."""

    def __init__(self, bundle: Bundle) -> None:
        self.reader, self.rule, self.labels = bundle.reader(), bundle.rule, len(bundle.labels)
        self.versions = list(map(bundle.version, range(len(bundle.info.versions))))
        self.logits: dict[tuple[int, ...], Floats] = {}
        self.read = cache(self._read)

    def _read(self, texts: tuple[str, ...], thresholds: Thresholds) -> tuple[Screened, list[Reading], Floats]:
        self.reader.rule = screen = ScreenRule(thresholds, self.rule, self.labels)
        screened = screen(screen_scores(readings := self.reader(texts)))
        left = [reading for reading in readings if reading.windows]
        pieces = [tuple(ids) for one in left for ids in one.pieces]
        if new := [ids for ids in dict.fromkeys(pieces) if ids not in self.logits]:
            job = Job(list(map(list, new)), np.zeros((len(new), 1, HEADS), np.float32))
            logits = np.mean(run_all([(version, job) for version in self.versions]), 0)
            self.logits.update(zip(new, logits, strict=True))
        return screened, left, np.array([self.logits[ids] for ids in pieces])

    def __call__(self, texts: Sequence[str], thresholds: Thresholds) -> tuple[Bools, Bools]:
        """Whether each text is flagged, and whether the screen is sure of that."""
        screened, left, pieces = self.read(tuple(texts), replace(thresholds, offset=0.0, growth=0.0))
        logits = screened.logits.copy()
        if left:
            logits[~screened.decided] = pool_readings(self.rule, pieces, left, thresholds)[:, 0]
        verdicts = self.rule.verdict(
            ScreenRule(thresholds, self.rule, self.labels).overruled(screened, logits)
        )
        return self.rule.is_flagged(verdicts), np.asarray(screened.guaranteed.any(1))


def _for_short_texts(
    trial: _Trial, start: Thresholds, texts: Sequence[str], check: QualityCheck, untidy: Yardstick
) -> Thresholds:
    """The most readings, and then the least offset, that will do. If none do, the closest."""
    true, dense, tried = check.rule.is_flagged(check.truth), check.rule.is_flagged(check.dense), {}
    for doubtful in DOUBTFUL:
        for offset in OFFSETS.tolist():
            own = replace(start, doubtful=doubtful, offset=offset)
            change = trial(texts, own)[0].astype(float) - dense
            if offset > OFFSETS[0] and -change[true].sum() > MOST_RECALL_LOST * true.sum():
                break
            added = trial(untidy.texts, own)[0].mean() - untidy.flagged
            tried[own] = max(change[~true].mean() - MOST_ADDED, added - MOST_ADDED_UNTIDY)
            if tried[own] <= 0:
                return own
    return next(own for own, excess in tried.items() if excess <= min(tried.values()) + MOST_ADDED)


def with_handicaps(
    bundle: Bundle, texts: Sequence[str], check: QualityCheck, untidy: Yardstick, long: Yardstick
) -> Thresholds:
    """The bundle's thresholds, completed on these validation texts. Holding up to padding comes first."""
    assert bundle.info.routing.thresholds
    if not (untidy.texts and long.texts):
        return bundle.info.routing.thresholds
    trial, rng = _Trial(bundle), Random(0)
    chosen = _for_short_texts(trial, bundle.info.routing.thresholds, texts, check, untidy)
    (flagged, guaranteed), true = trial(texts, chosen), check.rule.is_flagged(check.truth)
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
        lost = (~trial(padded, own)[0]).mean() * len(exposed) / (true & flagged).sum() if padded else 0
        if growth and 1 - lost < LEAST_KEPT:
            break
        mistakes[own] = trial(long.texts, own)[0].mean()
    enough = max(LONG_SHARE * long.flagged, min(mistakes.values()) + LONG_SLACK)
    return next(own for own, share in mistakes.items() if share <= enough)
