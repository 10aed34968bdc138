"""Timing classifiers side by side, from raw text to verdict."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hedgerow.metrics import Bools, quality
from hedgerow.progress import track

Contender = Callable[[list[str]], Bools]  # from texts to verdicts
ROUNDS, SINGLES = 5, 30
FEWEST_TEXTS = 4 * ROUNDS


def spread(values: Sequence[float]) -> dict[str, float]:
    """The median and the range."""
    return {"median": float(np.median(values)), "low": float(min(values)), "high": float(max(values))}


def with_spread(figures: Mapping[str, float]) -> str:
    """A `spread` as text."""
    return "{median:,.0f} ({low:,.0f}–{high:,.0f})".format(**figures)


def benchmark(
    contenders: Mapping[str, Contender], texts: Sequence[str], truth: Bools
) -> dict[str, dict[str, Any]]:
    """Accuracy, and texts a second. They take turns, and none meets a text twice, so no cache can help."""
    rounds: dict[str, list[tuple[float, float]]] = {name: [] for name in contenders}
    predicted = {name: np.zeros_like(truth) for name in contenders}
    for predict in contenders.values():
        predict(["a batch to warm up with"] * 60)
        for _ in range(20):
            predict(["and the path of a lone text"])
    for rows in track(
        np.array_split(np.random.default_rng(0).permutation(len(truth)), ROUNDS), ROUNDS, "rounds"
    ):
        own, singles = [texts[row] for row in rows.tolist()], min(SINGLES, len(rows) // 4)
        for name, predict in contenders.items():
            start = time.perf_counter()
            verdicts = [predict([text])[0] for text in own[:singles]]
            middle = time.perf_counter()
            verdicts += list(predict(own[singles:]))
            batched = (len(own) - singles) / (time.perf_counter() - middle)
            predicted[name][rows] = verdicts
            rounds[name].append((singles / (middle - start), batched))
    figures = {}
    for name, own_rounds in rounds.items():
        (single, together), right = zip(*own_rounds, strict=True), quality(truth, predicted[name])
        speeds = {"single": spread(single), "batched": spread(together)}
        figures[name] = {"accuracy": right.accuracy, "macro_f1": right.macro_f1, **speeds}
    return figures
