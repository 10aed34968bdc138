"""Choosing the three versions to ship."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from hedgerow.config import VERSIONS
from hedgerow.runtime.routing import Routing, Verdicts, safe_margin
from hedgerow.runtime.screening import Thresholds
from hedgerow.training.judging import QualityCheck
from hedgerow.training.thresholds import RISES, widened
from hedgerow.tune.trial import Candidate

SMALL_RISES = 4  # of the upper threshold. Beyond those, better versions are worth their time
MORE_RUNS = 1.6  # of a version, for a close call
PROMISING = 0.1  # no screen is expected to leave slower versions less than this share of their work


@dataclass(frozen=True)
class Choice:
    """Versions that could ship together, lowest rate first."""

    versions: tuple[Candidate, ...]
    margin: float
    verdicts: Verdicts  # on the validation texts, as routed
    thresholds: Thresholds | None = None  # of the screen, where they were chosen with these versions
    decided: float = 0.0  # the share of the texts that never reach them

    @property
    def cost(self) -> float:
        """The time for a text. It is modelled, since timings would make the choice differ between runs."""
        one = np.mean([version.cost for version in self.versions])
        return float(one * (1 - self.decided + MORE_RUNS * self.verdicts.close.mean()))


def together(versions: Sequence[Candidate], check: QualityCheck) -> Choice:
    """These versions behind the router, with the margin that they need and the screen's say."""
    logits = np.stack([version.exported.logits for version in versions])
    routing = Routing(margin=(margin := safe_margin(check.rule, logits[:, :, 0])), rule=check.rule)
    verdicts = routing.redraw(logits[:, : len(check.say)] + check.say[:, None], np.random.default_rng(0))
    return Choice(tuple(sorted(versions, key=lambda version: version.trial.rate)), margin, verdicts)


def _qualified(choice: Choice, check: QualityCheck) -> Choice | None:
    """With the screen's thresholds that keep the two together within --max-drop, if they can be."""
    verdicts = choice.verdicts
    if check.screened is None:
        return choice if check.allows(verdicts.holds, check.max_drop) else None
    if not (found := widened(check, verdicts.holds, check.max_drop, RISES[:SMALL_RISES])):
        return None
    screened = replace(check, thresholds=found[0]).screened
    assert screened
    close = verdicts.close & ~screened.decided & ~screened.caught
    return replace(choice, verdicts=replace(verdicts, close=close), thresholds=found[0], decided=found[1])


def fastest_within(candidates: Sequence[Candidate], check: QualityCheck) -> Choice | None:
    """The fastest three, one a partition, that keep every label's recall and stay within --max-drop."""
    sound = [
        c
        for c in candidates
        if check.keeps_recall(own := check.at_best(c.verdicts)) and not check.hopeless(own)
    ]
    trios = [trio for trio in combinations(sound, VERSIONS) if len({c.trial.part for c in trio}) == VERSIONS]
    best: Choice | None = None
    for choice in sorted((together(trio, check) for trio in trios), key=lambda choice: choice.cost):
        if (found := _qualified(choice, check)) and (best is None or found.cost < best.cost):
            best = found
        if best and best.cost < PROMISING * choice.cost:
            break
    return best
