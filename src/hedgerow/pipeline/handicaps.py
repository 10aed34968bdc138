"""The last choice of a build: how much to lower the versions' flagged logits behind the screen.

The screen and the excerpts each give a harmless text another chance to look bad. So the bundle as a whole is
brought back to the dense model's false positives, on short texts and on long ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hedgerow.metrics import Bools
from hedgerow.runtime.bundle import Bundle
from hedgerow.runtime.inference import pool_readings, screen_scores
from hedgerow.runtime.routing import HEADS
from hedgerow.runtime.screening import Thresholds
from hedgerow.runtime.version import Job, Version, run_all
from hedgerow.training.judging import QualityCheck

OFFSETS, GROWTHS = np.arange(0, 3.01, 0.125), np.arange(0, 1.51, 0.125)
MOST_ADDED, MOST_ADDED_UNTIDY = 0.004, 0.008  # to the dense model's false positives
MOST_RECALL_LOST = 0.012
LONG_SHARE, MOST_ADDED_LONG = 0.85, 0.03  # of the dense model's rate on long texts, or above the screen's own


@dataclass(frozen=True)
class Yardstick:
    """Harmless texts, and the share of them that the dense model flags."""

    texts: list[str]
    flagged: float


class _Replay:
    """Runs the versions once on some texts, and then gives their joint verdicts under any handicap."""

    def __init__(self, bundle: Bundle, versions: Sequence[Version], texts: Sequence[str]) -> None:
        assert bundle.info.routing.screen
        self.screen, readings = bundle.info.routing.screen, bundle.reader()(texts)
        self.screened = self.screen(screen_scores(readings))
        self.open = [reading for reading in readings if reading.windows]
        if pieces := [ids for one in self.open for ids in (*one.windows, *one.excerpts)]:
            job = Job(pieces, np.zeros((len(pieces), 1, HEADS), np.float32))
            self.logits = np.mean(run_all([(version, job) for version in versions]), 0)

    def __call__(self, thresholds: Thresholds) -> Bools:
        logits, rule = self.screened.logits.copy(), self.screen.rule
        if self.open:
            logits[~self.screened.decided] = pool_readings(rule, self.logits, self.open, thresholds)[:, 0]
        return rule.verdict(self.screen.overruled(self.screened, logits))

    def flagged(self, thresholds: Thresholds) -> float:
        return float(self.screen.rule.is_flagged(self(thresholds)).mean())


def with_handicaps(
    bundle: Bundle, validation: Sequence[str], check: QualityCheck, untidy: Yardstick, long: Yardstick
) -> Thresholds:
    """The bundle's thresholds, with the least offset and growth that will do."""
    thresholds = bundle.info.routing.thresholds
    assert thresholds
    if not (untidy.texts and long.texts):
        return thresholds
    versions = list(map(bundle.version, range(len(bundle.info.versions))))
    plain, messy, joined = (_Replay(bundle, versions, own) for own in (validation, untidy.texts, long.texts))
    true, dense = check.rule.is_flagged(check.truth), check.rule.is_flagged(check.dense)
    for offset in OFFSETS.tolist():
        flagged = check.rule.is_flagged(plain(tried := replace(thresholds, offset=offset)))
        change = flagged.astype(float) - dense
        if offset and -change[true].sum() > MOST_RECALL_LOST * true.sum():
            break
        thresholds = tried
        if change[~true].mean() <= MOST_ADDED and messy.flagged(tried) <= untidy.flagged + MOST_ADDED_UNTIDY:
            break
    least = joined.flagged(replace(thresholds, offset=100.0))
    allowed = max(LONG_SHARE * long.flagged, least + MOST_ADDED_LONG)
    grown = [replace(thresholds, growth=growth) for growth in GROWTHS.tolist()]
    return next((own for own in grown if joined.flagged(own) <= allowed), grown[-1])
