"""A target that can only be asked, and the forms that its answers may take."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hedgerow.data.labelled import classes_of
from hedgerow.decision import DecisionRule, decision_rule
from hedgerow.errors import UserError
from hedgerow.metrics import Bools, Floats

Scorer = Callable[[list[str]], Any]


class TooLong(UserError):
    """The target has refused a text for its length."""


def _is_reply(answer: Any) -> bool:
    return isinstance(answer, Sequence) and all(isinstance(entry, Mapping) for entry in answer)


def as_scores(answer: Any) -> Any:
    """A /predict reply's list as a mapping from label to score. Any other answer stays as it is."""
    return {entry["label"]: entry.get("score", 1.0) for entry in answer} if _is_reply(answer) else answer


@dataclass(frozen=True)
class BlackBox:
    """`scorer` gives each text a row of scores, a mapping from label to score, or a /predict reply's list."""

    name: str
    labels: tuple[str, ...]
    scorer: Scorer
    multi_label: bool = False
    deterministic: bool = False  # known to have nothing random in it

    @cached_property
    def rule(self) -> DecisionRule:
        """What its scores mean, where it states no verdict."""
        return decision_rule(self.multi_label)

    def _row(self, values: Any) -> Floats:
        if isinstance(values, Mapping):
            row = np.zeros(len(self.labels))
            row[classes_of(map(str, values), self.labels, "the target answered")] = list(values.values())
            return row
        return np.atleast_1d(np.asarray(values, float))

    def _scores(self, values: Any) -> Floats:
        row = self._row(values)
        if row.shape != (len(self.labels),) or not np.isfinite(row).all():
            raise ValueError(f"the target must give {len(self.labels)} finite scores for each text")
        if row.min() >= 0 and row.max() <= 1:
            return row
        if self.multi_label:  # 0.3 holds as a logit and not as a score, so guessing would change verdicts
            raise ValueError(
                "with several labels a text, the target must give scores from 0 to 1, not logits"
            )
        return self.rule.scores(row)

    def _answer(self, answer: Any, even: bool) -> tuple[Floats, Bools]:
        if _is_reply(answer):
            entries, answer = answer, as_scores(answer)
            if not self.multi_label:
                return self._scores(answer), self._row({entries[0]["label"]: 1}) > 0
            if any("predicted" in entry for entry in entries):
                verdict = self._row({entry["label"]: entry["predicted"] for entry in entries}) > 0
                # Its thresholds are not ours to see. This keeps each score's order, and moves them to 0.5.
                return (self._scores(answer) + verdict) / 2 if even else self._scores(answer), verdict
        return (scores := self._scores(answer)), self.rule.verdict(self.rule.logits(scores))

    def fetch(self, texts: list[str], even: bool = True) -> list[tuple[Floats, Bools]]:
        """Each text's scores and verdict. With `even`, each of several labels holds from a score of 0.5."""
        return [self._answer(answer, even) for _, answer in zip(texts, self.scorer(texts), strict=True)]
