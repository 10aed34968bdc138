"""Which edits keep a text's label, so that training may learn from them.

A typo that leaves the same word always does. Another word in its place may not: WordNet's synonyms of a slur
include `kick` and `beef`, and a filter that learnt those would flag talk of football and dinner. So other
words are allowed only where the training texts show that no label hangs on single words.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hedgerow.edits.synonyms import synonyms
from hedgerow.metrics import Ints
from hedgerow.umps import lexicon
from hedgerow.umps.words import is_word

KEYWORD_RATIO = 10  # how many times commoner a keyword is in one class than in another
HOSTILE = -2.0  # VADER's valence, from -4 to 4
MOST_WITH_KEYWORDS, MOST_HOSTILE = 0.15, 0.35  # of any class's texts
FEWEST_TEXTS = 2000  # with fewer, keywords are too rare to stand out
STUMP, IN_USE = 2, 2.5  # letters, and the Zipf frequency from which people write a word


def _is_other_word(piece: str) -> bool:
    return len(piece) <= STUMP or is_word(piece) or lexicon.english().get(piece, 0) >= IN_USE


@dataclass(frozen=True)
class SafeEdits:
    """With `other_words`, a word may become another, as long as neither is one of the `keywords`."""

    other_words: bool = False
    keywords: frozenset[str] = frozenset()

    def allows(self, word: str, replacement: str) -> bool:
        """Whether a text keeps its label when the word is replaced so."""
        word = word.lower()
        others = [piece for piece in replacement.lower().split() if piece != word and _is_other_word(piece)]
        return not others or (self.other_words and self.keywords.isdisjoint([word, *others]))

    def synonyms(self, word: str) -> list[str]:
        """Those that may take the word's place."""
        if not self.other_words or word.lower() in self.keywords:
            return []
        return [other for other in synonyms(word) if other not in self.keywords]


def _keywords(bags: Sequence[set[str]], others: Sequence[set[str]]) -> set[str]:
    own, rest = (Counter(word for bag in some for word in bag) for some in (bags, others))
    fewer = min(len(bags), len(others))  # counts are scaled to it, so that adding one smooths both alike
    return {
        word
        for word, count in own.items()
        if count * fewer / len(bags) + 1 > KEYWORD_RATIO * (rest[word] * fewer / len(others) + 1)
    }


def safe_edits(texts: Sequence[str], classes: Ints, flagged: bool) -> SafeEdits:
    """What these training texts allow. A filter gets no other words, whether or not it has flagged labels."""
    if flagged or len(texts) < FEWEST_TEXTS:
        return SafeEdits()
    bags = [set(re.findall(r"[^\W\d_]+", text.lower())) for text in texts]
    hostile = {word for word, valence in lexicon.valences().items() if valence <= HOSTILE}
    groups = [[bags[row] for row in np.flatnonzero(classes == c)] for c in np.unique(classes)]
    keywords: set[str] = set()
    for group in groups:
        own = set().union(*(_keywords(group, other) for other in groups if other is not group))
        for words, most in ((own, MOST_WITH_KEYWORDS), (hostile, MOST_HOSTILE)):
            if np.mean([not words.isdisjoint(bag) for bag in group]) > most:
                return SafeEdits()
        keywords |= own
    return SafeEdits(True, frozenset(keywords))
