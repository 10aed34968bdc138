"""How well a bundle labels texts whose labels are known."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

import numpy as np

from hedgerow.metrics import Floats, Ints, calibration_error, confusion, quality
from hedgerow.progress import track
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.routing import Routing, replay

CHUNK, DRAWS, RESENDS = 1024, 8, 32
THRESHOLDS = 1 / (1 + np.exp(np.linspace(30, -14, 2**16)))  # evenly spaced as odds
WORD_BANDS = (0, 10, 20, 40, 80, np.inf)


def operating_point(
    logits: Floats, routing: Routing, label: int, own: np.ndarray, false_positive_rate: float
) -> dict[str, float | None]:
    """The lowest threshold that flags at most this share of the other texts, and its recall.

    Each one is tried by routing with it: near a threshold, the drawn version's score is not what decides.
    """
    if own.all() or not own.any():
        return {"threshold": None, "recall_at_threshold": None}

    def flagged(threshold: float) -> np.ndarray:
        moved = replace(routing, threshold=(label, threshold))
        return replay(logits, moved, np.random.default_rng(0)).classes == label

    first = bisect_left(THRESHOLDS, True, key=lambda t: flagged(t)[~own].mean() <= false_positive_rate)
    threshold = float(THRESHOLDS[min(first, len(THRESHOLDS) - 1)])
    return {"threshold": threshold, "recall_at_threshold": float(flagged(threshold)[own].mean())}


def _by_length(texts: Sequence[str], flagged: np.ndarray, caught: np.ndarray) -> list[dict[str, Any]]:
    words, bands = np.array([len(text.split()) for text in texts]), []
    for low, high in pairwise(WORD_BANDS):
        if (band := (words > low) & (words <= high)).any():
            recall, false = (
                float(caught[band & side].mean()) if (band & side).any() else None
                for side in (flagged, ~flagged)
            )
            name = f"{low + 1} to {high}" if high < np.inf else f"over {low}"
            bands.append(
                {"words": name, "texts": int(band.sum()), "recall": recall, "false_positive_rate": false}
            )
    return bands


def evaluate(
    classifier: Classifier, texts: Sequence[str], truth: Ints, false_positive_rate: float, seed: int
) -> dict[str, Any]:
    rng, classes = np.random.default_rng(seed), len(classifier.labels)
    versions, starts = range(len(classifier.versions)), range(0, len(texts), CHUNK)

    def by_every_version(start: int) -> Floats:
        asked = dict.fromkeys(versions, classifier.read(texts[start : start + CHUNK]))
        return np.stack(list(classifier.logits(asked, rng, DRAWS).values()))

    logits = np.concatenate(list(map(by_every_version, track(starts, len(starts), "batches"))), 1)
    served, *resent = (replay(logits, classifier.routing, rng) for _ in range(RESENDS))
    figures = asdict(quality(truth, served.classes, classes))
    per_class = {key: figures.pop(key) for key in ("precision", "recall", "f1", "support")}
    alone = (quality(truth, classifier.routing.verdict(logits[v, :, 0]), classes) for v in versions)
    flagged, caught = np.isin(truth, classifier.flagged), np.isin(served.classes, classifier.flagged)
    return {
        "texts": len(texts),
        **figures,
        "calibration_error": calibration_error(truth, served.scores),
        "close_calls": float(served.close.mean()),
        "unstable": float(np.any([again.classes != served.classes for again in resent], 0).mean()),
        "false_positive_rate": false_positive_rate,
        "classes": {
            label: {key: values[c] for key, values in per_class.items()}
            | operating_point(logits, classifier.routing, c, truth == c, false_positive_rate)
            for c, label in enumerate(classifier.labels)
        },
        "confusion": confusion(truth, served.classes, classes).tolist(),
        "versions": {
            version["name"]: {
                "rate": version["rate"],
                "accuracy": own.accuracy,
                "macro_f1": own.macro_f1,
                "weighted_f1": own.weighted_f1,
            }
            for version, own in zip(classifier.bundle.manifest["versions"], alone, strict=True)
        },
        "by_length": _by_length(texts, flagged, caught) if classifier.flagged else [],
    }
