"""From texts to token windows, and from windows to padded batches."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from hedgerow.metrics import Floats

Windows = Sequence[Sequence[int]]

PACK_TOKENS = 768  # activations of this many tokens stay in a core's cache
MOST_PADDING = 2.0  # only attention sees padding, so a pack may hold quite unequal texts


def tokenize(tokenizer: Tokenizer, texts: Sequence[str]) -> list[Windows]:
    """A text too long for the model becomes several overlapping windows."""
    return [[e.ids, *(rest.ids for rest in e.overflowing)] for e in tokenizer.encode_batch_fast(texts)]


def first_windows(tokenizer: Tokenizer, texts: Sequence[str]) -> list[list[int]]:
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]


def per_text(logits: Floats, texts: Sequence[Windows], flagged: Sequence[int]) -> Floats:
    """From [windows, draws, classes] to [texts, draws, classes].

    With flagged labels the window likeliest to deserve one speaks for the text, else all do alike.
    """
    if len(logits) == len(texts):
        return logits
    counts = np.array([len(windows) for windows in texts])
    starts = counts.cumsum() - counts
    if not flagged:
        return np.add.reduceat(logits, starts) / counts[:, None, None].astype(logits.dtype)
    quiet = logits[:, 0]
    alarm = quiet[:, flagged].max(1) - np.delete(quiet, flagged, 1).max(1)
    return logits[np.lexsort((-alarm, np.repeat(starts, counts)))[starts]]


def pad(ids: Sequence[Sequence[int]]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Right-padded ids and their mask. GPT-2 adds no tokens, so an empty text is given token 0."""
    lengths = np.array([len(row) for row in ids])
    columns = np.arange(max(1, lengths.max()))
    padded = np.zeros((len(ids), len(columns)), np.int64)
    padded[columns < lengths[:, None]] = list(chain.from_iterable(ids))
    return padded, (columns < np.maximum(lengths, 1)[:, None]).astype(np.int64)


def packs(ids: Sequence[Sequence[int]], tokens: int = PACK_TOKENS) -> Iterator[list[int]]:
    """Groups of rows, longest first, that each make one efficient call."""
    pack: list[int] = []
    longest = 0
    for row in sorted(range(len(ids)), key=lambda row: -len(ids[row])):
        if pack and (longest * (len(pack) + 1) > tokens or longest > MOST_PADDING * len(ids[row]) + 16):
            yield pack
            pack = []
        longest = longest if pack else max(1, len(ids[row]))
        pack.append(row)
    if pack:
        yield pack
