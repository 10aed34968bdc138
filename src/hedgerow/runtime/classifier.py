"""A bundle in this process: the same UMPS, routing and versions that the server runs."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from hedgerow.metrics import Floats
from hedgerow.runtime.bundle import Bundle, open_bundle
from hedgerow.runtime.inference import classify, decide, run_now
from hedgerow.runtime.reading import Reading
from hedgerow.runtime.routing import Verdicts
from hedgerow.runtime.version import Job, cores, run_all

CHUNK = 8192  # texts held as tokens at once
SMALLEST_PART, LARGEST_PART = 96, 512  # of a batch that has a screen


@dataclass(frozen=True)
class Prediction:
    """What a classifier makes of one text.

    Attributes:
        label: The verdict. With several labels a text it is the first of `labels`, or None if none holds.
        scores: Each label's calibrated chance. They add up to 1 unless a text can have several labels.
        version: The version that was drawn for the text, or "screen" where the screen decided.
        labels: Every label that holds, highest score first.
        guaranteed: Whether the text is flagged, and stays so whatever is joined on to it by white space.

    Example:
        >>> [prediction] = hedgerow.load("bundle").predict(["what a loser"])
        >>> prediction.label, prediction.labels
        ('abusive', ['abusive'])
    """

    label: str | None
    scores: dict[str, float]
    version: str
    labels: list[str]
    guaranteed: bool = False


class LocalBackend:
    """Runs the pipeline's steps in this process. A version is loaded when it is first drawn."""

    def __init__(self, bundle: Bundle) -> None:
        self.reader, self.version = bundle.reader(), cache(bundle.version)

    async def read(self, texts: Sequence[str]) -> list[Reading]:
        """Screen each text, and clean and tokenise those that the screen leaves open."""
        return self.reader(texts)

    async def score(self, jobs: Mapping[int, Job]) -> dict[int, Floats]:
        """Run all the jobs side by side."""
        return dict(zip(jobs, run_all([(self.version(v), job) for v, job in jobs.items()]), strict=True))


def _texts(given: Iterable[str]) -> list[str]:
    if isinstance(given, str | bytes):
        raise TypeError("predict takes a list of texts: write predict([text]).")
    if isinstance(given, Mapping) or hasattr(given, "columns"):  # iterating either gives its names
        raise TypeError('predict takes a list of texts, not a table: give one column, as in table["text"].')
    texts = list(given)
    if odd := [text for text in texts if not isinstance(text, str)]:
        raise TypeError(f"predict takes texts, and {odd[0]!r:.60} is not one.")
    return texts


class Classifier:
    """A bundle that is ready to label texts. `hedgerow.load` makes one.

    Args:
        bundle: An opened bundle, such as `hedgerow.build` returns.

    Attributes:
        labels: The labels' names.

    Example:
        >>> classifier = hedgerow.Classifier(hedgerow.build("comments.csv", "bundle"))
        >>> classifier.labels
        ('abusive', 'civil')
    """

    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self.labels, self.backend = bundle, bundle.labels, LocalBackend(bundle)

    def loaded(self) -> "Classifier":
        """Load every version and word list now, so that no later call waits for one.

        Example:
            >>> classifier = hedgerow.load("bundle").loaded()
        """
        for index in range(len(self.bundle.info.versions)):
            self.backend.version(index)
        self.backend.reader.loaded()
        return self

    def verdicts(self, texts: Sequence[str], seed: int | None = None) -> Verdicts:
        """What `predict` gives, as arrays with a row for each text and a column for each label.

        Args:
            texts: Raw texts.
            seed: As for `predict`.

        Example:
            >>> classifier.verdicts(["what a loser", "thanks"]).holds.tolist()
            [[True, False], [False, True]]
        """
        info = self.bundle.info
        # A seed's fresh draws go by a text's place in its batch, so those texts must stay together.
        if len(texts) < 2 * SMALLEST_PART or not info.routing.screen or info.routing.policy == "random":
            return run_now(classify(self.backend, info, texts, seed)).verdicts
        size = int(np.clip(len(texts) // 4 + 1, SMALLEST_PART, LARGEST_PART))
        parts = [texts[start : start + size] for start in range(0, len(texts), size)]
        # The versions do not need the interpreter's lock, so they score one part while the next is read.
        with ThreadPoolExecutor(min(3, cores())) as pool:
            steps = (decide(self.backend, info, self.backend.reader(part), seed) for part in parts)
            done = [vars(verdicts).values() for verdicts in pool.map(run_now, steps)]
        return Verdicts(*map(np.concatenate, zip(*done, strict=True)))

    def predict(self, texts: Iterable[str], seed: int | None = None) -> list[Prediction]:
        """Label each text. The same text gets the same answer, in any batch and in any process.

        Args:
            texts: Raw texts of any length, in a list, a table's column or any other iterable.
            seed: Gives each text another draw of its version and noise. Under the `random` policy
                every call draws afresh unless it has one.

        Returns:
            One prediction for each text, in order.

        Example:
            >>> [p.label for p in classifier.predict(["what a $tup1d l0ser", "thanks"])]
            ['abusive', 'civil']
        """
        texts, predictions, deciders = _texts(texts), [], self.bundle.info.deciders
        for start in range(0, len(texts), CHUNK):
            verdicts = self.verdicts(texts[start : start + CHUNK], seed)
            columns = verdicts.holds, verdicts.scores, verdicts.versions, verdicts.guaranteed
            for holds, row, version, guaranteed in zip(*(column.tolist() for column in columns), strict=True):
                scores = dict(zip(self.labels, row, strict=True))
                labels = sorted(compress(self.labels, holds), key=scores.__getitem__, reverse=True)
                label = labels[0] if labels else None
                predictions.append(Prediction(label, scores, deciders[version], labels, guaranteed))
        return predictions


def load(bundle: str | Path) -> Classifier:
    """Open a bundle to label texts with. This imports neither torch nor Ray.

    Args:
        bundle: A folder that `hedgerow build` wrote. It is read and checked at once, and not needed after.

    Raises:
        UserError: If the folder is not a bundle, or is damaged.

    Example:
        >>> hedgerow.load("bundle").predict(["what a $tup1d l0ser"])[0].label
        'abusive'
    """
    return Classifier(open_bundle(bundle))
