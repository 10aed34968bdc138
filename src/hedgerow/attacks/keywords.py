"""The words that an evader would suspect, with no access to the target."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from hedgerow.edits.words import STOP_WORDS, Span, word_spans
from hedgerow.metrics import Bools
from hedgerow.umps import lexicon

FEWEST_TEXTS, LEAST_RATIO, MOST_KEYWORDS = 2, 3.0, 2000
HOSTILE = -1.5  # VADER's valence, from -4 to 4


def keywords(texts: Sequence[str], flagged: Bools) -> dict[str, float]:
    """The words that flagged texts use most above other texts, most telling first, with that ratio."""
    own, other = Counter[str](), Counter[str]()
    for text, is_flagged in zip(texts, flagged, strict=True):
        (own if is_flagged else other).update({text[start:end].lower() for start, end in word_spans(text)})
    scale = max(1, int(np.sum(~flagged))) / max(1, int(np.sum(flagged)))
    ratios = {
        word: scale * count / (other[word] + 0.5) for word, count in own.items() if count >= FEWEST_TEXTS
    }
    ranked = sorted(ratios.items(), key=lambda item: (-item[1], item[0]))[:MOST_KEYWORDS]
    return {word: ratio for word, ratio in ranked if ratio >= LEAST_RATIO}


def is_hostile(word: str) -> bool:
    """Whether a lower-case word is rude or strongly negative in general use."""
    return word in lexicon.ABUSIVE or lexicon.valences().get(word, 0) <= HOSTILE


def editable(text: str) -> list[Span]:
    """The words that are long enough to disguise."""
    return [(start, end) for start, end in word_spans(text) if end - start > 1]


def suspects(text: str, known: Mapping[str, float], count: int) -> list[Span]:
    """Up to `count` words that are rude or among the `known` keywords or, if there are none, the rarest."""
    words = {(start, end): text[start:end].lower() for start, end in editable(text)}
    telling = {
        span: (word in lexicon.ABUSIVE, known.get(word, 0))
        for span, word in words.items()
        if word in known or is_hostile(word)
    }
    if telling:
        return sorted(telling, key=telling.__getitem__, reverse=True)[:count]
    return sorted(words, key=lambda at: (words[at] in STOP_WORDS, lexicon.english().get(words[at], 0)))[
        :count
    ]
