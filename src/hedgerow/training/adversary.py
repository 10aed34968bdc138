"""The attacker inside training: picks the edits that a text's gradient says will hurt most."""

from collections.abc import Callable
from functools import lru_cache
from itertools import chain
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from hedgerow.edits import characters
from hedgerow.edits.words import allowance, replace, word_spans
from hedgerow.training.data import TrainingData
from hedgerow.umps import Umps

EDITED_SHARE = 0.3
MISSPELLINGS = (*characters.TYPOS * 3, characters.split)  # UMPS mends most, and some land on other words


class Options(NamedTuple):
    """Replacements for a word, with their token ids end to end. The word itself comes first."""

    words: list[str]
    ids: NDArray[np.int64]
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]


@lru_cache(maxsize=1)
def _misspeller(protected: tuple[str, ...]) -> Callable[[str], list[str]]:
    """The model meets a typo only as UMPS leaves it, so that is what it must learn. Stages share these."""
    clean = Umps(protected)

    @lru_cache(maxsize=50_000)
    def typos(word: str) -> list[str]:
        rng = Random(word)
        return [clean(edit(word, rng)) for edit in MISSPELLINGS] if len(word) > 2 else []

    return typos


class Adversary:
    """Makes only the edits that keep a text's label. `vectors` are the model's token embeddings."""

    def __init__(self, data: TrainingData, vectors: NDArray[np.float32]) -> None:
        self.tokenizer, self.edits, self.vectors = data.tokenizer, data.edits, vectors
        self.typos = _misspeller(data.vocabulary or ())
        self.options = lru_cache(maxsize=50_000)(self._options)

    def _options(self, word: str) -> Options:
        others = [other.title() if word.istitle() else other for other in self.edits.synonyms(word)]
        typos = [typo for typo in self.typos(word) if self.edits.allows(word, typo)]
        words = list(dict.fromkeys([word, *others, *typos]))
        encodings = self.tokenizer.encode_batch_fast([" " + w for w in words], add_special_tokens=False)
        ids = [encoding.ids or [0] for encoding in encodings]
        lengths = np.array([len(row) for row in ids])
        return Options(words, np.array(list(chain(*ids))), lengths.cumsum() - lengths, lengths)

    def edit(self, text: str, encoding: Encoding, gradient: NDArray[np.float32]) -> str:
        """`gradient` is that of the loss at each of the text's word vectors."""
        gains = []
        for start, end in word_spans(text):
            first, last = encoding.char_to_token(start), encoding.char_to_token(end - 1)
            if first is None or last is None:
                continue
            options = self.options(text[start:end])
            # To first order, a replacement raises the loss by gradient · (new vector - old).
            rise = self.vectors[options.ids] @ gradient[first : last + 1].sum(0)
            rise = np.add.reduceat(rise, options.starts) / np.sqrt(options.lengths)
            if best := int(rise.argmax()):
                gains.append((rise[best] - rise[0], (start, end), options.words[best]))
        chosen = sorted(gains, reverse=True)[: allowance(text, EDITED_SHARE)]
        return replace(text, {span: word for _, span, word in chosen})
