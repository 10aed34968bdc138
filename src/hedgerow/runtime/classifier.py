"""A bundle in this process: the same UMPS, routing and versions that the server runs."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from hedgerow.metrics import Floats
from hedgerow.runtime.bundle import Bundle, open_bundle
from hedgerow.runtime.routing import Rows, Verdicts, gumbel_noise, route
from hedgerow.runtime.tokens import Windows, tokenize
from hedgerow.runtime.version import Version, run_all
from hedgerow.umps.characters import valid_unicode

CHUNK = 8192  # texts held as tokens at once


@dataclass(frozen=True)
class Prediction:
    label: str
    scores: dict[str, float]
    version: str


def unpredictable() -> np.random.Generator:
    """Seeded afresh by the system for every call, so that no run of replies reveals the next draw."""
    return np.random.default_rng(secrets.randbits(128))


class Reader:
    """From raw texts to token windows."""

    def __init__(self, bundle: Bundle) -> None:
        self.umps, self.tokenizer = bundle.umps(), bundle.tokenizer()

    def clean(self, text: str) -> str:
        return self.umps(text) if self.umps else valid_unicode(text)

    def __call__(self, texts: Iterable[str]) -> list[Windows]:
        return tokenize(self.tokenizer, list(map(self.clean, texts)))


class Classifier:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self.labels, self.read = bundle, bundle.labels, Reader(bundle)
        self.routing, self.flagged, self.versions = bundle.routing, bundle.flagged, bundle.versions
        self._version = cache(lambda index: Version(bundle.model_file(index)))  # loaded when first drawn

    def loaded(self) -> "Classifier":
        """Load every version now, after which the bundle's folder is no longer needed."""
        for index in range(len(self.versions)):
            self._version(index)
        return self

    def logits(
        self, asked: Mapping[int, Sequence[Windows]], rng: np.random.Generator, draws: int = 1
    ) -> dict[int, Floats]:
        """What each version says of its texts: [texts, 1 + draws, classes], without noise and with."""
        jobs = [(self._version(v), texts, gumbel_noise(len(texts), rng, draws)) for v, texts in asked.items()]
        return dict(zip(asked, run_all(jobs, self.flagged), strict=True))

    def verdicts(self, texts: Sequence[str], rng: np.random.Generator) -> Verdicts:
        windows = self.read(texts)

        def ask(rows: Mapping[int, Rows]) -> dict[int, Floats]:
            return self.logits({v: [windows[row] for row in some] for v, some in rows.items()}, rng)

        return route(ask, len(texts), len(self.versions), self.routing, rng)

    def predict(self, texts: Iterable[str], seed: int | None = None) -> list[Prediction]:
        """One prediction for each text. Without a seed, every call draws afresh."""
        if isinstance(texts, str):
            raise TypeError("predict takes a list of texts: write predict([text]).")
        texts = list(texts)
        if odd := [text for text in texts if not isinstance(text, str)]:
            raise TypeError(f"predict takes texts, and {odd[0]!r} is not one.")
        rng, predictions = unpredictable() if seed is None else np.random.default_rng(seed), []
        for start in range(0, len(texts), CHUNK):
            verdicts = self.verdicts(texts[start : start + CHUNK], rng)
            predictions += [
                Prediction(
                    self.labels[label], dict(zip(self.labels, scores, strict=True)), self.versions[version]
                )
                for label, scores, version in zip(
                    verdicts.classes, verdicts.scores.tolist(), verdicts.versions, strict=True
                )
            ]
        return predictions


def load(bundle: str | Path) -> Classifier:
    return Classifier(open_bundle(bundle))
