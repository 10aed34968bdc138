"""The views that an attacker can have of a target. There is one oracle for each attacked example."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np

from hedgerow.attacks.lockstep import wait_for
from hedgerow.metrics import Floats, softmax
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.routing import Rows, one_draw, route

REPEATS = (8, 16, 32, 64)  # queries that the averaging attacker spends on a text, round by round
DRAWS = 16  # of the heads' noise, computed with a version's features and then simulated
Answers = tuple[Floats, Rows]  # scores and verdicts
View = Callable[[Sequence[str]], Answers]
Tokens = tuple[tuple[int, ...], ...]


class Oracle(Protocol):
    inside: bool  # whether the noise can be switched off

    def served(self, texts: Sequence[str]) -> Answers:
        """As any client is answered, on a fresh draw."""

    def adaptive_views(self, text: str, safe: Sequence[int]) -> Mapping[str, View]:
        """The views that could help against this text, strongest first."""


def _steady(oracle: Oracle, text: str) -> bool:
    """Whether nothing in the target is random."""
    return bool(np.ptp(oracle.served([text] * REPEATS[1])[0], axis=0).max() < 1e-5)


def _averaged(oracle: Oracle, safe: Sequence[int]) -> View:
    """A search needs only the best of a batch, so each round of repeats goes to the more promising half."""
    sums: dict[str, Floats] = {}  # of scores and of votes

    def means(texts: Sequence[str]) -> tuple[Floats, Floats]:
        scores, votes = np.stack([sums[text] for text in texts], 1)
        return scores / votes.sum(1, keepdims=True), votes

    def view(texts: Sequence[str]) -> Answers:
        promising = list(dict.fromkeys(texts))
        for repeats in REPEATS[: 2 + len(promising) // 2]:
            scores, verdicts = oracle.served([text for text in promising for _ in range(repeats)])
            drawn = np.stack([scores, np.eye(scores.shape[1])[verdicts]], 1)
            for text, own in zip(promising, np.split(drawn, len(promising)), strict=True):
                sums[text] = sums.get(text, 0) + own.sum(0)
            order = np.argsort(means(promising)[0][:, safe].sum(1))
            promising = [promising[i] for i in order[: (len(order) + 1) // 2]]
        scores, votes = means(texts)
        return scores, votes.argmax(1)

    return view


class OutsideOracle:
    inside = False

    def __init__(self, repeatable: bool) -> None:
        self.repeatable = repeatable
        self.known: dict[str, tuple[Floats, int]] = {}

    def served(self, texts: Sequence[str]) -> Answers:
        if self.repeatable:
            new = list(dict.fromkeys(text for text in texts if text not in self.known))
            self.known.update(zip(new, wait_for(new), strict=True))
        scores, verdicts = zip(
            *(map(self.known.__getitem__, texts) if self.repeatable else wait_for(list(texts))), strict=True
        )
        return np.array(scores), np.array(verdicts)

    def adaptive_views(self, text: str, safe: Sequence[int]) -> Mapping[str, View]:
        return {} if _steady(self, text) else {"averaging": _averaged(self, safe)}


class BundleOracle:
    """Each version's features are computed once for each distinct cleaned text."""

    inside = True

    def __init__(self, classifier: Classifier, rng: np.random.Generator) -> None:
        self.classifier, self.routing, self.rng = classifier, classifier.routing, rng
        self.versions = range(len(classifier.versions))
        self.tokens: dict[str, Tokens] = {}
        self.known: dict[tuple[int, Tokens], Floats] = {}

    def _logits(self, asked: Mapping[int, Sequence[str]]) -> dict[int, Floats]:
        if new := list({text: None for texts in asked.values() for text in texts if text not in self.tokens}):
            for text, windows in zip(new, self.classifier.read(new), strict=True):
                self.tokens[text] = tuple(map(tuple, windows))
        keys = {v: [(v, self.tokens[text]) for text in texts] for v, texts in asked.items()}
        missing = list({key: None for own in keys.values() for key in own if key not in self.known})
        self.known.update(zip(missing, wait_for(missing), strict=True))
        return {v: np.array([self.known[key] for key in own]) for v, own in keys.items()}

    def served(self, texts: Sequence[str]) -> Answers:
        def ask(rows: Mapping[int, Rows]) -> dict[int, Floats]:
            logits = self._logits({v: [texts[row] for row in own] for v, own in rows.items()})
            return {v: one_draw(each, self.rng) for v, each in logits.items()}

        verdicts = route(ask, len(texts), len(self.versions), self.routing, self.rng)
        return verdicts.scores, verdicts.classes

    def _quiet(self, versions: Sequence[int], handicap: Floats | float = 0.0) -> View:
        def view(texts: Sequence[str]) -> Answers:
            logits = np.mean(
                [each[:, 0] for each in self._logits(dict.fromkeys(versions, texts)).values()], 0
            )
            standing = self.routing.standing(logits) + handicap
            return softmax(standing), standing.argmax(1)

        return view

    def adaptive_views(self, text: str, safe: Sequence[int]) -> Mapping[str, View]:
        if len(self.versions) == 1 and _steady(self, text):
            return {}
        weakest = min(self.versions, key=lambda v: self._quiet([v])([text])[0][0, safe].sum())
        # One version lets a text through only when it is sure, so that search must clear the margin.
        margin = self.routing.margin if self.routing.policy == "settle" else 0.0
        handicap = margin * np.isin(np.arange(len(self.classifier.labels)), safe)
        return {
            "noise_off": self._quiet(self.versions),
            "single_version": self._quiet([weakest], handicap),
            "averaging": _averaged(self, safe),
        }


def fetch_logits(
    classifier: Classifier, rng: np.random.Generator, keys: list[tuple[int, Tokens]]
) -> list[Floats]:
    asked = defaultdict(list)
    for version, tokens in keys:
        asked[version].append(tokens)
    answers = {version: iter(logits) for version, logits in classifier.logits(asked, rng, DRAWS).items()}
    return [next(answers[version]) for version, _ in keys]
