"""Alarms: the questions that the screen answers with its highest span, so that padding cannot change them.

Where a text has one label there is one alarm: whether that is a flagged one. Where it may have several, each
flagged label has its own. An alarm's value is its log-odds, and alarms are the last axis of an array.
"""

from functools import cache

import numpy as np

from hedgerow.decision import TINY, DecisionRule, log_odds
from hedgerow.metrics import Bools, Floats


def alarm_count(rule: DecisionRule) -> int:
    """None without flagged labels."""
    return len(rule.flagged) if rule.multi_label else min(1, len(rule.flagged))


def alarm_chances(rule: DecisionRule, scores: Floats) -> Floats:
    """From the labels' chances."""
    own = scores[..., list(rule.flagged)]
    return own if rule.multi_label or not rule.flagged else own.sum(-1, keepdims=True)


def raised(rule: DecisionRule, holds: Bools) -> Bools:
    """The alarms that go with these verdicts."""
    return alarm_chances(rule, holds.astype(float)) > 0


def with_alarms(rule: DecisionRule, logits: Floats, alarms: Floats) -> Floats:
    """Logits with these alarms. The given ones settle all else, such as which flagged label it is."""
    result = logits.copy()
    if rule.multi_label:
        result[..., list(rule.flagged)] = alarms
    elif rule.flagged:
        alike, halves = _sides(rule.flagged, logits.shape[-1])
        result += halves * alarms - np.logaddexp.reduce(logits[..., None, :] + alike, -1)
    return result


@cache
def _sides(flagged: tuple[int, ...], labels: int) -> tuple[Floats, Floats]:
    """The logarithm of whether two labels are on one side of the alarm, and each one's share of it."""
    own = np.isin(np.arange(labels), flagged)
    return np.where(own == own[:, None], 0, -np.inf).astype(np.float32), (own - 0.5).astype(np.float32)


def alarm_bounds(rule: DecisionRule, labels: int) -> tuple[Floats, Floats]:
    """Below the first a text is not flagged, and above the second it is, however the rest is settled."""
    if rule.multi_label or not rule.flagged:
        edge = log_odds(np.array([rule.thresholds.get(label, 0.5) for label in rule.flagged]))
        return edge, edge

    def enough(group: list[int]) -> float:
        """The chance from which a group has the verdict, even if its labels share it in the worst way."""
        least = len(group) / (len(group) + 1)
        for label, score in rule.thresholds.items():
            if label not in group:
                return max(least if labels - len(group) > 1 else 0, 1 - score)
            return (len(group) - 1 + score) / len(group)
        return least

    harmless = enough([label for label in range(labels) if label not in rule.flagged])
    chances = np.array([[1 - harmless], [enough(list(rule.flagged))]]).clip(TINY, 1 - TINY)
    return log_odds(chances[0]), log_odds(chances[1])
