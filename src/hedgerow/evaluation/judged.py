"""One target's answers beside a file's labels, and the figures that need nothing more."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import numpy as np

from hedgerow.decision import DecisionRule, SingleLabel, decision_rule
from hedgerow.metrics import Bools, Floats, confusion, quality
from hedgerow.pipeline.mapping import Related
from hedgerow.pipeline.targets import Target

WORD_BANDS = (0, 10, 20, 40, 80, np.inf)


@dataclass(frozen=True)
class Judged:
    """The arrays are [texts, labels]. Labels that the file says nothing of are left out."""

    name: str
    labels: tuple[str, ...]
    rule: DecisionRule
    truth: Bools
    holds: Bools
    scores: Floats

    @classmethod
    def of(cls, target: Target, related: Related, scores: Floats, holds: Bools) -> Judged:
        """From answers under the target's own labels."""
        labels, groups = tuple(related.reported), list(map(list, related.reported.values()))
        rule = decision_rule(target.rule.multi_label, list(map(labels.index, related.flag)))
        truth, holds, scores = (
            np.stack([own[:, group].max(1) for group in groups], 1) for own in (related.truth, holds, scores)
        )
        return cls(target.name, labels, rule, truth, holds, scores)

    @cached_property
    def flagged(self) -> Bools:
        """The texts that have a flagged label."""
        return self.rule.is_flagged(self.truth)

    @cached_property
    def caught(self) -> Bools:
        """The texts that the target flags."""
        return self.rule.is_flagged(self.holds)

    def flagged_or_not(self) -> Judged:
        """With only those two labels, by which any two filters can be compared."""
        chances = self.rule.flagged_score(self.scores)
        truth, holds = (np.c_[own, ~own] for own in (self.flagged, self.caught))
        labels = "flagged", "not flagged"
        return Judged(self.name, labels, SingleLabel((0,)), truth, holds, np.c_[chances, 1 - chances])

    def named(self, verdict: Bools) -> str:
        """One text's labels."""
        return ", ".join(compress(self.labels, verdict)) or "(none)"


def _by_length(judged: Judged, texts: Sequence[str]) -> list[dict[str, Any]]:
    words, bands = np.array([len(text.split()) for text in texts]), []
    for low, high in pairwise(WORD_BANDS):
        if (band := (words > low) & (words <= high)).any():
            recall, false = (
                float(judged.caught[band & side].mean()) if (band & side).any() else None
                for side in (judged.flagged, ~judged.flagged)
            )
            name = f"{low + 1} to {high}" if high < np.inf else f"over {low}"
            bands.append(
                {"words": name, "texts": int(band.sum()), "recall": recall, "false_positive_rate": false}
            )
    return bands


def figures(judged: Judged, texts: Sequence[str]) -> dict[str, Any]:
    """Overall, for each label and by length."""
    overall, rule = asdict(quality(judged.truth, judged.holds)), judged.rule
    per_label = {key: overall.pop(key) for key in ("precision", "recall", "f1", "support")}
    return {
        "target": judged.name,
        "texts": len(texts),
        "multi_label": rule.multi_label,
        "flag": [judged.labels[label] for label in rule.flagged],
        **overall,
        "calibration_error": rule.calibration_error(judged.scores, judged.truth),
        "classes": {
            label: {key: values[c] for key, values in per_label.items()}
            for c, label in enumerate(judged.labels)
        },
        "confusion": None if rule.multi_label else confusion(judged.truth, judged.holds).tolist(),
        "by_length": _by_length(judged, texts) if rule.flagged else [],
    }
