"""Figures of merit, on plain arrays. Labels are a row of booleans for each text, one or several true."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]


def confusion(truth: Bools, predicted: Bools) -> Ints:
    """How often each label is predicted, with a row for each true label."""
    return truth.T.astype(np.int64) @ predicted


@dataclass(frozen=True)
class Quality:
    """`accuracy` is the share of texts whose labels are all right. The lists have an entry for each label."""

    accuracy: float
    macro_f1: float
    weighted_f1: float
    precision: list[float]
    recall: list[float]
    f1: list[float]
    support: list[int]


def quality(truth: Bools, predicted: Bools) -> Quality:
    """Labels that are neither present nor predicted are left out of macro F1."""
    right, support, called = (truth & predicted).sum(0), truth.sum(0), predicted.sum(0)
    f1 = 2 * right / np.maximum(support + called, 1)
    return Quality(
        float((truth == predicted).all(1).mean()),
        float(f1.sum() / max(np.count_nonzero(support + called), 1)),
        float(f1 @ support / max(support.sum(), 1)),
        (right / np.maximum(called, 1)).tolist(),
        (right / np.maximum(support, 1)).tolist(),
        f1.tolist(),
        support.tolist(),
    )


def expected_f1(chances: Floats, predicted: Bools) -> Floats:
    """Each label's F1, if each text has it with these chances."""
    return 2 * (chances * predicted).sum(-2) / np.maximum((chances + predicted).sum(-2), 1)


def drop_interval(truth: Bools, before: Bools, after: Bools) -> tuple[float, float]:
    """A 95% paired bootstrap interval for the loss of macro F1, in points."""
    samples = np.random.default_rng(0).integers(len(truth), size=(400, len(truth)))
    drops = [quality(truth[s], before[s]).macro_f1 - quality(truth[s], after[s]).macro_f1 for s in samples]
    low, high = 100 * np.quantile(drops, [0.025, 0.975])
    return float(low), float(high)


def calibration_error(confidence: Floats, right: Bools, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and how often it is borne out."""
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, right - confidence)).sum() / len(confidence))


def wilson_interval(share: float, count: float) -> list[float]:
    """The 95% interval of a share that was seen among this many cases."""
    z = 1.96
    centre = share + z**2 / (2 * count)
    half = z * np.sqrt(max(0.0, share * (1 - share)) / count + z**2 / (4 * count**2))
    return [float(np.clip((centre + sign * half) / (1 + z**2 / count), 0, 1)) for sign in (-1, 1)]


def weighted_share(outcomes: Bools, weights: Floats) -> tuple[float, list[float]] | tuple[None, None]:
    """The share and its 95% interval, at the effective size of the weighted sample, if that is not empty."""
    if not weights.any():
        return None, None
    share = float(np.average(outcomes, weights=weights))
    return share, wilson_interval(share, float(weights.sum() ** 2 / (weights**2).sum()))
