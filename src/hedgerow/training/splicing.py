"""New texts for the dense model to label. A cut model soon learns the real ones by heart."""

from random import Random

import numpy as np

from hedgerow.edits.synonyms import synonyms
from hedgerow.training.examples import Examples

SYNONYM_SHARE = 0.1
LONGEST_PIECE = 0.7  # of its text


def splice(examples: Examples, count: int, seed: int) -> Examples:
    """Each joins pieces of two texts, with a few synonyms. Only a teacher can say what they mean."""
    rng = Random(seed)

    def piece(text: str) -> list[str]:
        words = text.split()
        size = rng.randint(1, max(1, round(LONGEST_PIECE * len(words))))
        start = rng.randint(0, max(0, len(words) - size))
        return words[start : start + size]

    def varied(word: str) -> str:
        return rng.choice(synonyms(word) or [word]) if rng.random() < SYNONYM_SHARE else word

    sources = examples.balanced(2 * count, np.random.default_rng(seed)).texts
    pairs = zip(sources[::2], sources[1::2], strict=True)
    texts = [" ".join(map(varied, piece(first) + piece(second))) for first, second in pairs]
    return Examples(texts, np.zeros(count, np.int64))
