"""New texts for the teacher to label. A cut model soon learns the real ones by heart."""

from collections.abc import Sequence
from random import Random

import numpy as np

from hedgerow.training.examples import Examples
from hedgerow.training.safe_edits import SafeEdits

SYNONYM_SHARE = 0.1
LONGEST_PIECE = 0.7  # of its text
LONGEST_VARIED = 9  # words
SHORT_SHARE = 0.15  # of the texts, whose pieces have a word or two: insults are often that short


def splice(examples: Examples, count: int, edits: SafeEdits, seed: int) -> list[str]:
    """Each joins pieces of two texts, with a few synonyms where those are safe."""
    rng = Random(seed)

    def piece(text: str, short: bool) -> list[str]:
        words = text.split()
        size = rng.randint(1, 2 if short else max(1, round(LONGEST_PIECE * len(words))))
        start = rng.randint(0, max(0, len(words) - size))
        return words[start : start + size]

    def varied(word: str) -> str:
        return rng.choice(edits.synonyms(word) or [word]) if rng.random() < SYNONYM_SHARE else word

    def joined(first: str, second: str) -> str:
        short = rng.random() < SHORT_SHARE
        return " ".join(map(varied, piece(first, short) + piece(second, short)))

    sources = examples.balanced(2 * count, np.random.default_rng(seed)).texts
    return list(map(joined, sources[::2], sources[1::2], strict=True))


def with_new_words(examples: Examples, count: int, words: Sequence[str], seed: int) -> list[str]:
    """Short pieces of the texts, each with one or two of these words put in place of its own.

    The teacher knows many words that a small file never uses, and these texts let it say what they mean here.
    """
    rng = Random(seed)

    def varied(text: str) -> str:
        own, size = text.split() or [""], rng.randint(2, LONGEST_VARIED)
        own = own[(start := rng.randint(0, max(0, len(own) - size))) : start + size]
        for _ in range(rng.randint(1, 2)):
            own[rng.randrange(len(own))] = rng.choice(words)
        return " ".join(own)

    return list(map(varied, examples.balanced(count, np.random.default_rng(seed)).texts))
