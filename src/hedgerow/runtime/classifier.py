"""A bundle in this process: the same UMPS, routing and versions that the server runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.decision import ACTIONS
from hedgerow.metrics import Floats
from hedgerow.runtime.bundle import Bundle, open_bundle
from hedgerow.runtime.explaining import explain
from hedgerow.runtime.inference import classify, decide, run_now
from hedgerow.runtime.reading import Reading
from hedgerow.runtime.routing import Verdicts
from hedgerow.runtime.spans import Question, Span
from hedgerow.runtime.version import Job, cores, run_all

CHUNK, EXPLAINED_TOGETHER = 8192, 256  # texts held as tokens at once
PART = 512  # texts. Smaller parts would lose more to small calls than overlapping them gains


@dataclass(frozen=True)
class Prediction:
    """What a classifier makes of one text.

    Attributes:
        label: The verdict. With several labels a text it is the first of `labels`, or None if none holds.
        scores: Each label's calibrated chance. They add up to 1 unless a text can have several labels.
        version: The version that was drawn for the text, or "screen" where the screen decided.
        labels: Every label that holds, highest score first.
        guaranteed: Whether the text is flagged, and stays so whatever is joined on to it by white space.
        action: "remove" if it is flagged, "review" from the bundle's threshold for that, and otherwise
            "allow". None in a bundle with no flagged label.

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
    action: str | None = None


@dataclass(frozen=True)
class Explanation(Prediction):
    """A `Prediction` with its reasons.

    Attributes:
        spans: The parts of the text that decided it, in order. A text that a filter allows has none.

    Example:
        >>> [explanation] = hedgerow.load("bundle").explain(["what a $tup1d idea"])
        >>> [(span.text, span.read_as) for span in explanation.spans]
        [('$tup1d', 'stupid')]
    """

    spans: list[Span] = field(default_factory=list)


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

    async def spans(self, questions: Sequence[Question]) -> list[list[Span]]:
        """The answer to each."""
        return [question.answer(self.reader) for question in questions]


def _texts(given: Iterable[str]) -> list[str]:
    if isinstance(given, str | bytes):
        raise TypeError("predict takes a list of texts: write predict([text]).")
    if isinstance(given, Mapping) or hasattr(given, "columns"):  # iterating either gives its names
        raise TypeError('predict takes a list of texts, not a table: give one column, as in table["text"].')
    texts = list(given)
    if odd := [text for text in texts if not isinstance(text, str)]:
        raise TypeError(f"predict takes texts, and {odd[0]!r:.60} is not one.")
    return texts


def _chunks(texts: list[str], size: int) -> Iterator[list[str]]:
    return (texts[start : start + size] for start in range(0, len(texts), size))


class Classifier:
    """A bundle that is ready to label texts. `hedgerow.load` makes one.

    It can be pickled, for multiprocessing or Spark. The pickle holds the whole bundle, so it needs no folder.

    Args:
        bundle: An opened bundle, such as `hedgerow.build` returns.

    Attributes:
        labels: The labels' names.
        classes_: The same as an array, as in scikit-learn: the columns of `predict_proba`.

    Example:
        >>> classifier = hedgerow.Classifier(hedgerow.build("comments.csv", "bundle"))
        >>> classifier.labels
        ('abusive', 'civil')
    """

    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self.labels, self.backend = bundle, bundle.labels, LocalBackend(bundle)
        self.classes_: NDArray[np.object_] = np.array(self.labels, object)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.bundle,)

    def loaded(self) -> Classifier:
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
        if len(texts) < 2 * PART or not info.routing.screen or info.routing.policy == "random":
            return run_now(classify(self.backend, info, texts, seed)).verdicts
        parts = [texts[start : start + PART] for start in range(0, len(texts), PART)]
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
        chunks = _chunks(_texts(texts), CHUNK)
        return [one for chunk in chunks for one in self._predictions(self.verdicts(chunk, seed))]

    def _predictions(self, verdicts: Verdicts) -> Iterator[Prediction]:
        rule, deciders = self.bundle.info.routing.rule, self.bundle.info.deciders
        actions = rule.actions(verdicts.scores, verdicts.holds)
        columns = verdicts.holds, verdicts.scores, verdicts.versions, verdicts.guaranteed, actions
        for holds, row, version, guaranteed, action in zip(*(own.tolist() for own in columns), strict=True):
            scores = dict(zip(self.labels, row, strict=True))
            labels = sorted(compress(self.labels, holds), key=scores.__getitem__, reverse=True)
            named = ACTIONS[action] if rule.flagged else None
            yield Prediction(
                labels[0] if labels else None, scores, deciders[version], labels, guaranteed, named
            )

    def predict_proba(self, texts: Iterable[str], seed: int | None = None) -> Floats:
        """The scores that `predict` gives, with a row for each text and a column for each of `classes_`.

        Args:
            texts: As for `predict`.
            seed: As for `predict`.

        Example:
            >>> classifier.predict_proba(table["text"]).shape
            (1000, 2)
        """
        parts = [self.verdicts(chunk, seed).scores for chunk in _chunks(_texts(texts), CHUNK)]
        return np.concatenate([np.zeros((0, len(self.labels))), *parts])

    def explain(self, texts: Iterable[str], seed: int | None = None) -> list[Explanation]:
        """What `predict` gives, with the parts of each text that decided it and how they were read.

        Args:
            texts: As for `predict`.
            seed: As for `predict`.

        Example:
            >>> [span.read_as for span in classifier.explain(["you are a m0r0n"])[0].spans]
            ['moron']
        """
        return [
            Explanation(**vars(prediction), spans=own)
            for verdicts, spans in self.explained(_texts(texts), seed)
            for prediction, own in zip(self._predictions(verdicts), spans, strict=True)
        ]

    def explained(self, texts: list[str], seed: int | None) -> Iterator[tuple[Verdicts, list[list[Span]]]]:
        """A part of the texts at a time, what `verdicts` gives and each text's spans.

        Args:
            texts: Raw texts.
            seed: As for `predict`.
        """
        for chunk in _chunks(texts, EXPLAINED_TOGETHER):
            outcome = run_now(classify(self.backend, self.bundle.info, chunk, seed))
            yield outcome.verdicts, run_now(explain(self.backend, self.bundle.info, chunk, outcome))


_last_unpickled: dict[str, Classifier] = {}


def _unpickled(bundle: Bundle) -> Classifier:
    """A pool sends its function again with every task, and loading the models again would take longer."""
    if (classifier := _last_unpickled.get(bundle.name)) is None:
        _last_unpickled.clear()
        classifier = _last_unpickled[bundle.name] = Classifier(bundle)
    return classifier


def load(bundle: str | Path) -> Classifier:
    """Open a bundle to label texts with. This imports neither torch nor Ray.

    Args:
        bundle: A folder that `hedgerow build` wrote, or the `owner/name` of a hub repository that holds one.
            It is read and checked at once, and not needed after.

    Raises:
        UserError: If the folder is not a bundle, or is damaged.

    Example:
        >>> hedgerow.load("bundle").predict(["what a $tup1d l0ser"])[0].label
        'abusive'
    """
    return Classifier(open_bundle(bundle))
