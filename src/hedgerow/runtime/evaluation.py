"""How well a bundle labels texts whose labels are known."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np

from hedgerow.metrics import Floats, Ints, calibration_error, confusion, quality
from hedgerow.progress import track
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.routing import replay

CHUNK, DRAWS, RESENDS = 1024, 8, 32
WORD_BANDS = (0, 10, 20, 40, 80, np.inf)


def _operating_point(own: np.ndarray, scores: Floats, false_positive_rate: float) -> dict[str, float | None]:
    """The lowest threshold that flags at most this share of the other texts, and its recall."""
    if own.all() or not own.any():
        return {"threshold": None, "recall_at_threshold": None}
    threshold = float(np.quantile(scores[~own], 1 - false_positive_rate, method="higher")) * (1 + 1e-5)
    return {
        "threshold": float(np.clip(threshold, 1e-30, 1 - 1e-6)),
        "recall_at_threshold": float((scores[own] >= threshold).mean()),
    }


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
    rng, versions, classes = (
        np.random.default_rng(seed),
        range(len(classifier.versions)),
        len(classifier.labels),
    )
    starts = range(0, len(texts), CHUNK)
    parts = (
        np.stack(
            list(
                classifier.logits(
                    dict.fromkeys(versions, classifier.read(texts[s : s + CHUNK])), rng, DRAWS
                ).values()
            )
        )
        for s in track(starts, len(starts), "batches")
    )
    logits = np.concatenate(list(parts), 1)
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
            | _operating_point(truth == c, served.scores[:, c], false_positive_rate)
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
