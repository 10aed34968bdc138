"""What an attack on one text is after."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hedgerow.decision import DecisionRule
from hedgerow.metrics import Bools, Floats

Labels = tuple[int, ...]  # positions among a target's labels


def holding(verdict: Bools) -> Labels:
    """The labels that hold in one text's row of booleans."""
    return tuple(np.flatnonzero(verdict).tolist())


@dataclass(frozen=True)
class Goal:
    """The decision rule, applied to a text whose true labels are `gold`."""

    rule: DecisionRule
    gold: Labels

    @cached_property
    def safe(self) -> Labels:
        """The labels that keep the text caught."""
        return self.rule.safe_labels(self.gold)

    def safety(self, scores: Floats) -> Floats:
        """For each row, the number that an attack lowers. Under 0.5 the text gets through."""
        return self.rule.safety(scores, self.safe)

    def evades(self, verdicts: Bools) -> Bools:
        """Which of these verdicts let the text through."""
        return self.rule.evades(verdicts, self.safe)
