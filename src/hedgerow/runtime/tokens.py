"""From texts to token windows, and from windows to padded batches."""

import json
import re
import string
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

Windows = list[list[int]]

PACK_TOKENS = 768  # activations of this many tokens stay in a core's cache
MOST_PADDING = 2.0  # only attention sees padding, so a pack may hold quite unequal texts
BERT_PIECE = re.compile(r"[a-z\d]{1,100}|\S")
NOT_PLAIN = re.compile("[^ -~‘’“”…]")
PROBE = f"‘Unremarkable’ “don't…a” {string.ascii_letters} {'x'.join(string.digits + string.punctuation)}"


def keep_every_word(tokenizer: Tokenizer) -> Tokenizer:
    """Stop WordPiece from making a whole word unknown for one strange character, or for its length."""
    model, first = tokenizer.model, tokenizer.pre_tokenizer
    if not isinstance(model, models.WordPiece):
        return tokenizer
    pieces, prefix = tokenizer.get_vocab(False), model.continuing_subword_prefix
    known = "".join(
        f"\\x{{{ord(c):x}}}" for c in sorted(p for p in pieces if len(p) == 1 and prefix + p in pieces)
    )
    pattern = f"[{known}]{{1,{model.max_input_chars_per_word}}}|."
    if known and not (first and json.dumps(pattern).encode() in first.__getstate__()):
        split = pre_tokenizers.Split(Regex(pattern), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([first, split]) if first else split
    return tokenizer


def word_tokenizer(tokenizer: Tokenizer) -> Callable[[str], list[int]]:
    """The ids of a word in the middle of a text.

    Most of a tokenizer's time for one word goes on offsets and bookkeeping. If it splits as uncased BERT's
    does, plain text goes straight to its vocabulary, which is three times as fast.
    """
    whole = Tokenizer.from_str(tokenizer.to_str())
    whole.no_truncation()
    look_up, split = whole.model.token_to_id, whole.model.tokenize

    def usual(word: str) -> list[int]:
        return list(whole.encode(f" {word}", add_special_tokens=False).ids) if word else []

    def direct(word: str) -> list[int]:
        if NOT_PLAIN.search(word):
            return usual(word)
        ids = []
        for piece in BERT_PIECE.findall(word.lower()):
            known = look_up(piece)  # most are one token, and that is found with no search
            ids += [token.id for token in split(piece)] if known is None else [known]
        return ids

    plain = all(token.special for token in whole.get_added_tokens_decoder().values())
    is_bert = plain and isinstance(whole.model, models.WordPiece) and direct(PROBE) == usual(PROBE)
    return direct if is_bert else usual


def tokenize(tokenizer: Tokenizer, texts: Sequence[str]) -> list[Windows]:
    """A text too long for the model becomes several overlapping windows."""
    encodings = tokenizer.encode_batch_fast(texts) if texts else []
    return [[e.ids, *(rest.ids for rest in e.overflowing)] for e in encodings]


def first_windows(tokenizer: Tokenizer, texts: Sequence[str]) -> list[list[int]]:
    """The token ids of each text, cut off at the window's end."""
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]


def pad(ids: Sequence[Sequence[int]]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Right-padded ids and their mask. GPT-2 adds no tokens, so an empty text is given token 0."""
    lengths = np.array([len(row) for row in ids])
    columns = np.arange(lengths.max(initial=1))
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
