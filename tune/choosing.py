"""Choosing the three versions to ship."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hedgerow.config import VERSIONS
from hedgerow.runtime.routing import Routing, Verdicts, replay, safe_margin
from hedgerow.training.judging import QualityCheck
from hedgerow.tune.trial import Candidate

UNSTABLE_CLEAN, UNSTABLE_ATTACKED = 0.003, 0.02  # shares of texts whose label a resend may change
FIXED_COST = 0.15  # what a version costs with no weights left, against what the dense weights cost


@dataclass(frozen=True)
class Choice:
    versions: tuple[Candidate, ...]
    margin: float
    verdicts: Verdicts  # on the validation texts, as served

    @property
    def cost(self) -> float:
        """The time for a text. It is modelled, since timings would make the choice differ between runs."""
        one = np.mean([FIXED_COST + 1 - version.rate / 100 for version in self.versions])
        return float(one * (1 + (len(self.versions) - 1) * self.verdicts.close.mean()))


def together(versions: Sequence[Candidate]) -> Choice:
    logits, held = np.stack([version.exported.logits for version in versions]), len(versions[0].verdicts)
    margin = safe_margin(logits[:, :held, 0], UNSTABLE_CLEAN)
    if logits.shape[1] > held:
        margin = max(margin, safe_margin(logits[:, held:, 0], UNSTABLE_ATTACKED))
    verdicts = replay(logits[:, :held], Routing(margin=margin), np.random.default_rng(0))
    return Choice(tuple(sorted(versions, key=lambda version: version.rate)), margin, verdicts)


def fastest_within(candidates: Sequence[Candidate], gate: QualityCheck) -> Choice | None:
    """The fastest three that each keep every class's recall, and together stay within --max-drop."""
    sound = [c for c in candidates if gate.keeps_recall(c.verdicts) and not gate.hopeless(c.verdicts)]
    for choice in sorted(map(together, combinations(sound, VERSIONS)), key=lambda choice: choice.cost):
        verdicts = choice.verdicts.classes
        if gate.cautious_drop(verdicts) <= gate.max_drop and gate.keeps_recall(verdicts):
            return choice
    return None
