"""Calibrating the screen and choosing its thresholds, by agreement with the dense model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from hedgerow.alarms import alarm_count, raised
from hedgerow.metrics import Bools, Floats
from hedgerow.runtime.screening import ScreenRule, Thresholds
from hedgerow.training.judging import FEWEST_JUDGED, QualityCheck

LEVELS = np.arange(0, 12, 0.05)  # logits from an even chance
LEAST_UPPER, LEAST_LOWER = 0.4, 0.8
MOST_ADDED = 0.012  # of the harmless texts, to the dense model's false positives
ADDED_SHARE = 0.3  # or of those, where that is more. The versions' offset takes them back
MOST_LOST = 0.008  # of the flagged texts that the dense model catches
# The upper threshold then rises for the sake of long texts, while the first share of caught texts stays above
# it. The second is the most that it may give up of texts that one word gives away. It is also what the lower
# threshold gives up of harmless texts, as it falls for the sake of disguised ones.
KEPT_SURE, GIVEN_UP = 0.945, 0.03
LONG_SHARE = 0.5  # of the long harmless texts that the dense model flags
DROP_SHARE = 0.85  # of --max-drop, in front of the dense model
MARGINS, FALLS, RISES = np.arange(0, 5, 0.25), (0, 0.25, 0.5, 0.75, 1, 1.5, 2.5), np.geomspace(1, 9, 24) - 1
# Without flagged labels. At 2, searches over synonyms and typos make the screen sure and wrong.
LEAST_SUMMED_MARGIN = 3.5
NEVER = 100.0


@dataclass(frozen=True)
class Harmless:
    """Harmless texts of one kind, with each alarm by the screen, and whether the dense model raises it."""

    alarms: Floats
    dense: Bools


def platt_scaling(alarms: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """Each alarm's slope and offset. A weak prior keeps a few texts from moving them far from 1 and 0."""
    fitted = []
    for own, wanted in zip(alarms.T, chances.T, strict=True):
        x, theta = np.stack([own, np.ones_like(own)], 1), (prior := np.array([1.0, 0.0]))
        for _ in range(25):
            p = 1 / (1 + np.exp(-x @ theta))
            step = np.linalg.solve(
                (x.T * (p * (1 - p))) @ x + 4 * np.eye(2), x.T @ (wanted - p) - 4 * (theta - prior)
            )
            theta = theta + step.clip(-0.5, 0.5)
        fitted.append([max(theta[0], 0.1), theta[1]])
    slopes, offsets = np.reshape(fitted, (-1, 2)).T
    return slopes, offsets


def _above(values: Floats, among: Bools | bool = True) -> Floats:
    """At each of the `LEVELS`, the share of all texts that are `among` these and reach it."""
    return ((values >= LEVELS[:, None]) & among).sum(1) / max(1, len(values))


def _first(holds: Bools) -> int:
    return int(np.append(holds[:-1], True).argmax())


def _upper(
    caught: Floats, apart: Floats, short: Sequence[Harmless], long: Harmless, alarm: int, least: float
) -> float:
    added = np.max([_above(own.alarms[:, alarm], ~own.dense[:, alarm]) for own in short], 0)
    start, sure = (
        _first((added <= max(MOST_ADDED, ADDED_SHARE * short[0].dense[:, alarm].mean())) & (least <= LEVELS)),
        _above(caught),
    )
    calm = _above(long.alarms[:, alarm]) <= LONG_SHARE * long.dense[:, alarm].sum() / max(1, len(long.dense))
    alone = _above(apart)
    too_dear = np.append((sure < KEPT_SURE) | (alone < alone[start] - GIVEN_UP), True)[1:]
    return float(LEVELS[max(start, _first(calm | too_dear))])


def _lower(caught: Floats, harmless: Floats) -> float:
    start, cleared = _first((_above(-caught) <= MOST_LOST) & (LEVELS >= LEAST_LOWER)), _above(-harmless)
    return -float(LEVELS[max(start, _first(cleared < cleared[start] - GIVEN_UP) - 1)])


def choose_thresholds(
    check: QualityCheck, scores: Floats, apart: Floats, untidy: Harmless, long: Harmless, names: Floats
) -> Thresholds:
    """`scores` are the validation texts', `apart` their words' highest alarms alone, and `names` groups'."""
    rule, count = check.rule, alarm_count(check.rule)
    true, dense = (raised(rule, own) for own in (check.truth, check.dense))
    lower, upper = np.zeros(count), np.zeros(count)
    for alarm in range(count):
        rows, harmless = true[:, alarm] & dense[:, alarm], ~true[:, alarm]
        caught = scores[rows, alarm]
        plain = Harmless(scores[harmless, :count], dense[harmless])
        least = max(LEAST_UPPER, float(names[:, alarm].max(initial=0)) + 0.01)
        upper[alarm] = _upper(caught, apart[rows, alarm], [plain, untidy], long, alarm, least)
        lower[alarm] = _lower(caught, plain.alarms[:, alarm])
    # A mistake costs macro F1 the more, the rarer its label is.
    support = check.truth.sum(0).clip(FEWEST_JUDGED)
    shares = tuple(np.sqrt(support.min() / support).round(2).clip(0.05).tolist()) if rule.multi_label else ()
    thresholds = Thresholds(tuple(lower.tolist()), tuple(upper.tolist()), shares=shares)
    start = replace(check, thresholds=thresholds, scores=scores)
    found = widened(start, [check.dense], DROP_SHARE * check.max_drop, RISES)
    return found[0] if found else Thresholds((-NEVER,) * count, (NEVER,) * count, NEVER)


def widened(
    check: QualityCheck, behind: Sequence[Bools], allowed: float, rises: Floats
) -> tuple[Thresholds, float] | None:
    """The check's thresholds, widened until they lose only `allowed` points before these verdicts, if any do.

    With them goes the share that they decide. The guarantee hangs on the upper one, so that rises least.
    """
    start, scores = check.thresholds, check.scores
    assert start and scores is not None
    margins = [*(MARGINS if check.rule.flagged else MARGINS + LEAST_SUMMED_MARGIN).tolist(), NEVER]
    for rise in rises.tolist() if start.upper else [0]:
        upper, narrowest = tuple(own + rise for own in start.upper), dict[float, Thresholds]()
        for fall, margin in product(FALLS if start.lower else [0], margins):
            own = replace(start, lower=tuple(own - fall for own in start.lower), upper=upper, margin=margin)
            narrowest.setdefault(
                float(ScreenRule(own, check.rule, behind[0].shape[1])(scores).decided.mean()), own
            )
        for decided, own in sorted(narrowest.items(), reverse=True):
            if check.with_thresholds(own).allows(behind, allowed):
                return own, decided
    return None
