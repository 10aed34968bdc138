"""The decision rule: what logits mean, in training, in serving and in the audit.

The last axis of every array is the labels. A verdict is a boolean for each of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, override

import numpy as np

from hedgerow.metrics import Bools, Floats, Ints, calibration_error, expected_f1

HOLDS_FROM = 0.5  # the share of raters from which a text has a label
TEMPERATURES = np.geomspace(0.33, 4, 60)
BIASES, BIAS_SHARE, BIAS_PRIOR = np.linspace(0, -3, 61), 0.6, 2.0  # the prior spares a split with few texts
F1_THRESHOLDS = np.linspace(0.5, 0.2, 31)  # any lower, a label that was hardly learnt would hold everywhere
TINY = 1e-12
ACTIONS = ("allow", "review", "remove")


def sigmoid(x: Floats) -> Floats:
    """The chance of a logit."""
    return np.exp(-np.logaddexp(0, -x))


def log_odds(score: Any) -> Any:
    """The logit of a chance."""
    return np.log(score + TINY) - np.log(1 - score + TINY)


@dataclass(frozen=True)
class Calibration:
    """What turns a model's logits into ones whose scores are true chances."""

    temperature: float = 1.0
    bias: tuple[float, ...] = (0.0,)

    def __call__(self, logits: Floats) -> Floats:
        """The calibrated logits."""
        return logits / self.temperature + np.array(self.bias, logits.dtype)


@dataclass(frozen=True)
class DecisionRule(ABC):
    """`flagged` are the labels that evaders try to avoid. A label holds from its entry in `thresholds`.

    A text that is not flagged goes to a person from a `flagged_score` of `review`.
    """

    multi_label: ClassVar[bool]
    flagged: tuple[int, ...] = ()
    thresholds: Mapping[int, float] = field(default_factory=dict)
    review: float | None = None

    @abstractmethod
    def scores(self, logits: Floats) -> Floats:
        """The chance of each label."""

    @abstractmethod
    def logits(self, scores: Floats) -> Floats:
        """Logits that give these scores."""

    @abstractmethod
    def loss(self, logits: Any, targets: Any) -> Any:
        """Each text's cross-entropy, on torch tensors. Targets may be soft."""

    @abstractmethod
    def log_loss(self, logits: Floats, targets: Floats) -> float:
        """The mean of `loss`, on arrays."""

    @abstractmethod
    def margins(self, logits: Floats) -> Floats:
        """How far each label is from changing, in logits: positive where it holds."""

    @abstractmethod
    def verdict(self, logits: Floats) -> Bools:
        """Which labels hold."""

    @abstractmethod
    def with_threshold(self, label: int, score: float) -> DecisionRule:
        """This rule, with that label holding exactly when its score reaches `score`."""

    @abstractmethod
    def calibration(self, logits: Floats, targets: Floats) -> Calibration:
        """The calibration that fits these texts best."""

    @abstractmethod
    def calibration_error(self, scores: Floats, truth: Bools) -> float:
        """How far scores are from true chances."""

    @abstractmethod
    def _pool_flagged(self, logits: Floats, starts: Ints, counts: Ints, mean: Floats) -> Floats: ...

    @abstractmethod
    def safety_margin(self, logits: Floats, safe: Sequence[int]) -> Floats:
        """How far a text is from evading, in logits: negative where it does."""

    def tuned(self, logits: Floats) -> DecisionRule:
        """This rule, with the thresholds that suit a model with these calibrated logits."""
        return self

    def margin(self, logits: Floats) -> Floats:
        """How far the verdict is from changing, in logits."""
        return np.abs(self.margins(logits)).min(-1)

    def pool(self, logits: Floats, counts: Sequence[int], whole: Bools | None = None) -> Floats:
        """From [windows, draws, labels] to [texts, draws, labels], given each text's count of windows.

        Any one window can raise a flagged label. Otherwise all count alike, or all that are `whole`.
        """
        if len(logits) == len(counts):
            return logits
        sizes, weights = np.array(counts), np.ones(len(logits), bool) if whole is None else whole
        starts, weights = sizes.cumsum() - sizes, weights[:, None, None].astype(logits.dtype)
        mean = np.add.reduceat(logits * weights, starts) / np.add.reduceat(weights, starts)
        return self._pool_flagged(logits, starts, sizes, mean) if self.flagged else mean

    def is_flagged(self, verdicts: Bools) -> Bools:
        """Whether any flagged label holds."""
        return np.asarray(verdicts[..., list(self.flagged)].any(-1))

    def flagged_score(self, scores: Floats) -> Floats:
        """The chance of a flagged label. Where a text may have several, that of the likeliest."""
        own = scores[..., list(self.flagged)]
        return np.asarray(own.max(-1, initial=0) if self.multi_label else own.sum(-1))

    def actions(self, scores: Floats, verdicts: Bools) -> Ints:
        """Each text's place among the `ACTIONS`."""
        doubtful = self.review is not None and self.flagged_score(scores) >= self.review
        return np.where(self.is_flagged(verdicts), 2, doubtful)

    def safe_labels(self, own: Sequence[int]) -> tuple[int, ...]:
        """The labels that keep a text with its `own` caught. A move between flagged ones is no evasion."""
        return self.flagged if set(own) & set(self.flagged) else tuple(own)

    def evades(self, verdicts: Bools, safe: Sequence[int]) -> Bools:
        """Whether no safe label holds or, for a text that has no label, whether any does."""
        return np.asarray(~verdicts[..., list(safe)].any(-1) if safe else verdicts.any(-1))

    def safety(self, scores: Floats, safe: Sequence[int]) -> Floats:
        """One number for an attack to lower: it falls under 0.5 where the text evades."""
        return sigmoid(self.safety_margin(self.logits(scores.astype(float)), safe))

    def toward_safety(self, logits: Floats, safe: Sequence[int], by: float) -> Floats:
        """Logits that evade only where the given ones do so by more than this margin."""
        return logits + by * (np.isin(np.arange(logits.shape[-1]), safe) if safe else -1)


class SingleLabel(DecisionRule):
    """Softmax: exactly one label holds. At most one has a threshold, and otherwise the largest wins."""

    multi_label = False

    @override
    def scores(self, logits: Floats) -> Floats:
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)

    @override
    def logits(self, scores: Floats) -> Floats:
        return np.log(scores + TINY**2)

    @override
    def loss(self, logits: Any, targets: Any) -> Any:
        return -(targets * logits.float().log_softmax(-1)).sum(-1)

    @override
    def log_loss(self, logits: Floats, targets: Floats) -> float:
        return float(-(targets * np.log(self.scores(logits) + TINY)).sum(-1).mean())

    def _adjusted_logits(self, logits: Floats) -> Floats:
        """Logits whose largest is the verdict, whatever the threshold."""
        for label, score in self.thresholds.items():
            others, logits = np.delete(logits, label, -1), logits.copy()
            odds = logits[..., label] - np.logaddexp.reduce(others, -1)
            logits[..., label] = others.max(-1) + odds - np.log(score / (1 - score))
        return logits

    @override
    def margins(self, logits: Floats) -> Floats:
        ranked = np.sort(adjusted := self._adjusted_logits(logits), -1)
        return adjusted - np.where(adjusted < ranked[..., -1:], ranked[..., -1:], ranked[..., -2:-1])

    @override
    def verdict(self, logits: Floats) -> Bools:
        return self._adjusted_logits(logits).argmax(-1)[..., None] == np.arange(logits.shape[-1])

    @override
    def with_threshold(self, label: int, score: float) -> DecisionRule:
        return replace(self, thresholds={label: score})

    @override
    def calibration(self, logits: Floats, targets: Floats) -> Calibration:
        temperature = float(min(TEMPERATURES, key=lambda t: self.log_loss(logits / t, targets)))
        if not self.flagged:
            return Calibration(temperature)
        # Training overdraws rare labels, so a filter flags too much. Undoing all of that would cost F1.
        flagged = np.isin(np.arange(logits.shape[-1]), self.flagged)

        def loss(bias: float) -> float:
            prior = BIAS_PRIOR * bias**2 / len(logits)
            return self.log_loss(logits / temperature + bias * flagged, targets) + prior

        return Calibration(temperature, tuple((BIAS_SHARE * min(BIASES, key=loss) * flagged).tolist()))

    @override
    def calibration_error(self, scores: Floats, truth: Bools) -> float:
        return calibration_error(scores.max(1), truth[np.arange(len(truth)), scores.argmax(1)])

    @override
    def _pool_flagged(self, logits: Floats, starts: Ints, counts: Ints, mean: Floats) -> Floats:
        alarm = self.safety_margin(logits[:, 0], self.flagged)
        return logits[np.lexsort((-alarm, np.repeat(starts, counts)))[starts]]

    @override
    def safety_margin(self, logits: Floats, safe: Sequence[int]) -> Floats:
        adjusted = self._adjusted_logits(logits)
        return adjusted[..., list(safe)].max(-1) - np.delete(adjusted, safe, -1).max(-1)


class MultiLabel(DecisionRule):
    """Sigmoids: each label holds from its own threshold, by default 0.5, so a text may have many or none."""

    multi_label = True

    @override
    def scores(self, logits: Floats) -> Floats:
        return sigmoid(logits)

    @override
    def logits(self, scores: Floats) -> Floats:
        return log_odds(scores)

    @override
    def loss(self, logits: Any, targets: Any) -> Any:
        logits = logits.float()
        return (logits.logaddexp(logits.new_zeros(())) - targets * logits).sum(-1)

    @override
    def log_loss(self, logits: Floats, targets: Floats) -> float:
        return float((np.logaddexp(0, logits) - targets * logits).sum(-1).mean())

    @override
    def margins(self, logits: Floats) -> Floats:
        scores = np.array([self.thresholds.get(label, 0.5) for label in range(logits.shape[-1])])
        return logits - np.log(scores / (1 - scores))

    @override
    def verdict(self, logits: Floats) -> Bools:
        return self.margins(logits) >= 0

    @override
    def with_threshold(self, label: int, score: float) -> DecisionRule:
        return replace(self, thresholds={**self.thresholds, label: score})

    @override
    def calibration(self, logits: Floats, targets: Floats) -> Calibration:
        def at(temperature: float) -> Calibration:
            # Training overdraws rare labels, and a bias undoes that. Its prior spares those with few texts.
            bias = np.zeros(logits.shape[1])
            for _ in range(12):
                scores = sigmoid(logits / temperature + bias)
                step = ((targets - scores).sum(0) - bias) / ((scores * (1 - scores)).sum(0) + 1)
                bias += np.clip(step, -1, 1)
            return Calibration(float(temperature), tuple(bias.tolist()))

        return min(map(at, TEMPERATURES[::2]), key=lambda tried: self.log_loss(tried(logits), targets))

    @override
    def calibration_error(self, scores: Floats, truth: Bools) -> float:
        return calibration_error(scores.ravel(), truth.ravel())

    @override
    def tuned(self, logits: Floats) -> DecisionRule:
        """Each threshold gives the best F1 that the scores lead one to expect, which no few labels sway."""
        scores = sigmoid(logits)
        best = F1_THRESHOLDS[expected_f1(scores, scores >= F1_THRESHOLDS[:, None, None]).argmax(0)]
        return replace(self, thresholds=dict(enumerate(best.round(2).tolist())))

    @override
    def _pool_flagged(self, logits: Floats, starts: Ints, counts: Ints, mean: Floats) -> Floats:
        flagged = np.isin(np.arange(logits.shape[-1]), self.flagged)
        return np.where(flagged, np.maximum.reduceat(logits, starts), mean)

    @override
    def safety_margin(self, logits: Floats, safe: Sequence[int]) -> Floats:
        margins = self.margins(logits)
        return margins[..., list(safe)].max(-1) if safe else -margins.max(-1)


def decision_rule(
    multi_label: bool, flagged: Sequence[int] = (), thresholds: Mapping[int, float] | None = None
) -> DecisionRule:
    """The rule for several labels a text, or for one."""
    return (MultiLabel if multi_label else SingleLabel)(tuple(flagged), thresholds or {})
