"""The one routing function, for the server, `predict` and the audit alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgerow.metrics import Floats, softmax

HEADS = 5
Rows = NDArray[np.intp]
# From the rows to put to each version, to its logits [rows, 2, classes]: without noise, then with.
Ask = Callable[[Mapping[int, Rows]], Mapping[int, Floats]]


@dataclass(frozen=True)
class Routing:
    policy: str = "settle"
    margin: float = 0.0  # a version is unsure when its best logit leads by less than this
    threshold: tuple[int, float] | None = None  # a class, and the score at which it wins

    def standing(self, logits: Floats) -> Floats:
        """Logits whose largest is the verdict, and whose gaps say how safe it is."""
        if self.threshold is None:
            return logits
        label, score = self.threshold
        others, moved = np.delete(logits, label, -1), logits.copy()
        odds = logits[..., label] - np.logaddexp.reduce(others, -1)
        moved[..., label] = others.max(-1) + odds - np.log(score / (1 - score))
        return moved

    def lead(self, logits: Floats) -> Floats:
        ranked = np.sort(self.standing(logits), -1)
        return ranked[..., -1] - ranked[..., -2]

    def verdict(self, logits: Floats) -> Rows:
        return self.standing(logits).argmax(-1)


@dataclass(frozen=True)
class Verdicts:
    classes: Rows
    scores: Floats
    versions: Rows  # the one drawn
    close: NDArray[np.bool_]  # whether all versions were asked


def gumbel_noise(texts: int, rng: np.random.Generator, draws: int = 1) -> Floats:
    """[texts, 1 + draws, heads]. The first draw is all zeros: the noise switched off."""
    noise = np.zeros((texts, 1 + draws, HEADS), np.float32)
    noise[:, 1:] = rng.gumbel(size=(texts, draws, HEADS))
    return noise


def route(ask: Ask, texts: int, versions: int, routing: Routing, rng: np.random.Generator) -> Verdicts:
    """Draw a version for each text. Under `settle`, all versions decide where that one is unsure."""
    drawn = rng.integers(versions, size=texts)
    first = {v: rows for v in range(versions) if len(rows := np.flatnonzero(drawn == v))}
    answers = ask(first)
    logits = np.concatenate([answers[v] for v in first])[np.argsort(np.concatenate(list(first.values())))]
    quiet, noisy = logits[:, 0], logits[:, 1]
    classes = routing.verdict(noisy)
    close = np.full(texts, routing.policy == "vote")
    if routing.policy == "settle":
        close = (routing.lead(quiet) < routing.margin) | (routing.verdict(quiet) != classes)
    if close.any():
        second = {v: rows for v in range(versions) if len(rows := np.flatnonzero(close & (drawn != v)))}
        together = quiet.copy()
        for version, answer in ask(second).items():
            together[second[version]] += answer[:, 0]
        together /= versions
        settled = routing.verdict(together)
        # The drawn scores stand unless they would contradict the settled label.
        overruled = close & ((settled != classes) | (routing.policy == "vote"))
        noisy, classes = np.where(overruled[:, None], together, noisy), np.where(close, settled, classes)
    return Verdicts(classes, softmax(noisy), drawn, close)


def one_draw(logits: Floats, rng: np.random.Generator) -> Floats:
    """From [texts, 1 + draws, classes] to what `Ask` gives: no noise, and one of the draws."""
    rows = np.arange(len(logits))
    return np.stack([logits[:, 0], logits[rows, rng.integers(1, logits.shape[1], size=rows.shape)]], 1)


def replay(logits: Floats, routing: Routing, rng: np.random.Generator) -> Verdicts:
    """Route over logits already computed: [versions, texts, 1 + draws, classes]."""

    def ask(rows: Mapping[int, Rows]) -> dict[int, Floats]:
        return {version: one_draw(logits[version, own], rng) for version, own in rows.items()}

    return route(ask, logits.shape[1], len(logits), routing, rng)


def safe_margin(quiet: Floats, unstable: float) -> float:
    """The smallest margin at which at most this share of texts can get two different labels.

    `quiet` is [versions, texts, classes]. A label changes when a version is sure and outvoted.
    """
    routing = Routing()
    outvoted = routing.verdict(quiet) != routing.verdict(quiet.mean(0))
    boldest = (routing.lead(quiet) * outvoted).max(0)
    return float(np.quantile(boldest, 1 - unstable, method="higher")) + 1e-3
