"""Choosing the three versions to ship."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from hedgerow.config import VERSIONS
from hedgerow.metrics import Bools
from hedgerow.runtime.routing import Routing, safe_margin
from hedgerow.runtime.screening import Thresholds
from hedgerow.training.judging import QualityCheck
from hedgerow.training.thresholds import RISES, widened
from hedgerow.tune.trial import Candidate

SMALL_RISES = 3  # of the upper threshold. Beyond those, better versions are worth their time
DRAWS = 4
MOST_CHOICES = 3
MORE_RUNS = 1.6  # of a version, for a close call
PROMISING = 0.1  # no screen is expected to leave slower versions less than this share of their work


@dataclass(frozen=True)
class Choice:
    """Versions that could ship together, lowest rate first."""

    versions: tuple[Candidate, ...]
    margin: float
    draws: tuple[Bools, ...]  # its verdicts on the validation texts, as routed. One draw could be lucky
    close: Bools  # in the first of them
    thresholds: Thresholds | None = None  # of the screen, where they were chosen with these versions
    decided: float = 0.0  # the share of the texts that never reach them

    @property
    def cost(self) -> float:
        """The time for a text. It is modelled, since timings would make the choice differ between runs."""
        one = np.mean([version.cost for version in self.versions])
        return float(one * (1 - self.decided + MORE_RUNS * self.close.mean()))


def together(versions: Sequence[Candidate], check: QualityCheck) -> Choice:
    """These versions behind the router, with the margin that they need and the screen's say."""
    logits = np.stack([version.exported.logits for version in versions])
    routing = Routing(margin=(margin := safe_margin(check.rule, logits[:, :, 0])), rule=check.rule)
    said, rng = logits[:, : len(check.say)] + check.say[:, None], np.random.default_rng(0)
    draws = [routing.redraw(said, rng) for _ in range(DRAWS)]
    ranked = tuple(sorted(versions, key=lambda version: version.trial.rate))
    return Choice(ranked, margin, tuple(own.holds for own in draws), draws[0].close)


def _qualified(choice: Choice, check: QualityCheck) -> Choice | None:
    """With the screen's thresholds that keep the two together within --max-drop, if they can be."""
    if check.screened is None:
        return choice if check.allows(choice.draws, check.max_drop) else None
    if not (found := widened(check, choice.draws, check.max_drop, RISES[:SMALL_RISES])):
        return None
    screened = check.with_thresholds(found[0]).screened
    assert screened
    close = choice.close & ~screened.decided & ~screened.caught
    return replace(choice, close=close, thresholds=found[0], decided=found[1])


def fastest_within(candidates: Sequence[Candidate], check: QualityCheck) -> list[Choice]:
    """The fastest few trios, one a partition, that keep every label's recall and stay within --max-drop."""
    sound = [
        c
        for c in candidates
        if check.keeps_recall(own := check.at_best(c.verdicts)) and not check.hopeless(own)
    ]
    trios = [trio for trio in combinations(sound, VERSIONS) if len({c.trial.part for c in trio}) == VERSIONS]
    best: list[Choice] = []
    for choice in sorted((together(trio, check) for trio in trios), key=lambda choice: choice.cost):
        if best and best[0].cost < PROMISING * choice.cost:
            break
        best = sorted([*best, *filter(None, [_qualified(choice, check)])], key=lambda choice: choice.cost)
    return best[:MOST_CHOICES]
