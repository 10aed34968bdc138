"""Figures of merit, on plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def confusion(truth: Ints, predicted: Ints, classes: int) -> Ints:
    """Counts, with a row for each true class."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


@dataclass(frozen=True)
class Quality:
    accuracy: float
    macro_f1: float
    weighted_f1: float
    precision: list[float]
    recall: list[float]
    f1: list[float]
    support: list[int]


def quality(truth: Ints, predicted: Ints, classes: int) -> Quality:
    """Classes that are neither present nor predicted are left out of macro F1."""
    counts = confusion(truth, predicted, classes)
    right, support, called = np.diag(counts), counts.sum(1), counts.sum(0)
    f1 = 2 * right / np.maximum(support + called, 1)
    return Quality(
        float(right.sum() / len(truth)),
        float(f1[support + called > 0].mean()),
        float(f1 @ support / len(truth)),
        (right / np.maximum(called, 1)).tolist(),
        (right / np.maximum(support, 1)).tolist(),
        f1.tolist(),
        support.tolist(),
    )


def expected_macro_f1(chances: Floats, predicted: Ints) -> float:
    """If each text belongs to each class with these chances."""
    called = np.eye(chances.shape[1])[predicted]
    return float((2 * (chances * called).sum(0) / np.maximum((chances + called).sum(0), 1)).mean())


def drop_interval(truth: Ints, before: Ints, after: Ints, classes: int) -> tuple[float, float]:
    """A 95% paired bootstrap interval for the loss of macro F1, in points."""
    samples = np.random.default_rng(0).integers(len(truth), size=(400, len(truth)))
    drops = [
        quality(truth[s], before[s], classes).macro_f1 - quality(truth[s], after[s], classes).macro_f1
        for s in samples
    ]
    low, high = 100 * np.quantile(drops, [0.025, 0.975])
    return float(low), float(high)


def log_loss(truth: Ints, logits: Floats) -> float:
    return float(-np.log(softmax(logits)[np.arange(len(truth)), truth] + 1e-12).mean())


def best_temperature(truth: Ints, logits: Floats) -> float:
    """What to divide logits by for calibrated scores. It changes no label."""
    return float(min(np.geomspace(0.33, 4, 60), key=lambda t: log_loss(truth, logits / t)))


def calibration_error(truth: Ints, scores: Floats, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy."""
    confidence = scores.max(1)
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    gaps = np.bincount(which, (scores.argmax(1) == truth) - confidence)
    return float(np.abs(gaps).sum() / len(truth))
