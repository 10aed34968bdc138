"""Choosing the three versions to ship."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hedgerow.config import VERSIONS
from hedgerow.decision import DecisionRule
from hedgerow.runtime.routing import Routing, Verdicts, safe_margin
from hedgerow.training.judging import QualityCheck
from hedgerow.tune.trial import Candidate


@dataclass(frozen=True)
class Choice:
    """Versions that could ship together, lowest rate first."""

    versions: tuple[Candidate, ...]
    margin: float
    verdicts: Verdicts  # on the validation texts, as routed

    @property
    def cost(self) -> float:
        """The time for a text. It is modelled, since timings would make the choice differ between runs."""
        one = np.mean([version.cost for version in self.versions])
        return float(one * (1 + (len(self.versions) - 1) * self.verdicts.close.mean()))


def together(versions: Sequence[Candidate], rule: DecisionRule) -> Choice:
    """These versions behind the router, with the margin that they need."""
    logits, held = np.stack([version.exported.logits for version in versions]), len(versions[0].verdicts)
    margin = safe_margin(rule, logits[:, :, 0])
    verdicts = Routing(margin=margin, rule=rule).redraw(logits[:, :held], np.random.default_rng(0))
    return Choice(tuple(sorted(versions, key=lambda version: version.trial.rate)), margin, verdicts)


def fastest_within(candidates: Sequence[Candidate], check: QualityCheck) -> Choice | None:
    """The fastest three, one a partition, that keep every label's recall and stay within --max-drop."""
    sound = [
        c
        for c in candidates
        if check.keeps_recall(own := check.served(c.verdicts)) and not check.hopeless(own)
    ]
    trios = [trio for trio in combinations(sound, VERSIONS) if len({c.trial.part for c in trio}) == VERSIONS]
    for choice in sorted((together(trio, check.rule) for trio in trios), key=lambda choice: choice.cost):
        verdicts = check.served(choice.verdicts.holds)
        if check.cautious_drop(verdicts) <= check.max_drop and check.keeps_recall(verdicts):
            return choice
    return None
