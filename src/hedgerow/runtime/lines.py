"""What the screen reads: lines of tokens, one for each reading of a text.

The written lines are made word by word, with no regard to the rest of the text. So each is still there,
whole, in any longer text that is joined on by white space. The guarantee against padding rests on that.
"""

import re
from array import array
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress, count
from operator import add
from typing import NamedTuple

from tokenizers import Tokenizer

from hedgerow.umps import Umps, lexicon
from hedgerow.umps.blanks import FILLER
from hedgerow.umps.characters import decode_entities
from hedgerow.umps.segments import stands_alone
from hedgerow.umps.spellings import letters_of
from hedgerow.umps.symbols import PICTURE
from hedgerow.umps.watching import DOUBTS, Match, WatchList

Line = bytes  # 32-bit tokens: an id, shifted left past the bits of its doubt
TOKEN_BYTES = 4
CONTEXT = 2  # words on either side of one that was joined from pieces
MOST_REMEMBERED = 2_000_000  # characters
SYMBOLS = re.compile("[^\\w -~£€¥‘’“”\u0300-\u0fff]+|[~^`|]+")
EMOJI, BLANKS = re.compile(f"[{PICTURE}\ufe0f]+"), re.compile(f"(?:[\u200b\u2060]|{FILLER.pattern})+")
REACHES_FURTHER = re.compile("[<\\[\u202a-\u202e\u2066-\u2069]|>!")


class Word(NamedTuple):
    """How the screen reads the text between two spaces."""

    plain: Line  # as UMPS cleans it
    suspect: Line  # as the watched words in it, or else without UMPS's guesses, emoji and symbols
    cleaned: str
    letters: str
    ordinary: bool  # and no mere letter or two
    reaches_further: bool  # whether it may change how other words are shown


class Lines(NamedTuple):
    """A text's lines. The first of each kind is the plain one."""

    written: list[Line]
    rendered: list[Line]  # of the whole text after UMPS, where that could show more
    cleaned: str  # as a whole where there are rendered lines, and otherwise word by word


class LineReader:
    """`model_input` turns cleaned text into what the tokenizer is given."""

    def __init__(
        self, tokenizer: Tokenizer, umps: Umps, model_input: Callable[[str], str], watch: WatchList
    ) -> None:
        self.umps, self.model_input, self.watch = umps, model_input, watch
        self.tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self.tokenizer.no_truncation()
        self._known: dict[str, Word] = {}
        self._size = 0
        self._watched = dict(zip(watch.words, self._tokens(watch.words), strict=True))
        self._phrases = any(len(old.split()) > 1 for old in umps.substitutions)

    def _tokens(self, texts: Iterable[str]) -> list[list[int]]:
        spaced = [" " + text if text else text for text in texts]
        return [one.ids for one in self.tokenizer.encode_batch_fast(spaced, add_special_tokens=False)]

    def _matched(self, matches: Iterable[Match]) -> Line:
        tokens = [token << DOUBTS | doubt for word, doubt in matches for token in self._watched[word]]
        return array("i", tokens).tobytes()

    def _read(self, written: str) -> tuple[str, str | Line, bool]:
        """The word cleaned, its suspect reading, and whether it is ordinary."""
        ordinary, cleaned = self.watch.is_ordinary(written), self.umps.word(written)
        if self.umps.is_owners(written):
            return cleaned, cleaned, True
        if ordinary and cleaned == written and written.isascii():
            return cleaned, cleaned, True
        if not ordinary and self.watch.words and (found := self.watch.readings(written, cleaned)):
            return cleaned, found if isinstance(found, str) else self._matched(found), False
        guessed = written.isascii() and written.isalpha() and " " not in cleaned
        return cleaned, written if guessed else SYMBOLS.sub(" ", cleaned).strip(), ordinary

    def _learn(self, new: Iterable[str], known: dict[str, Word]) -> None:
        read = {written: self._read(written) for written in new}
        # Emoji and blanks may stand for spaces, and then each part is a word of its own.
        glued = {written: parts for written in read if len(parts := _parts(written)) > 1}
        if unknown := set(chain.from_iterable(glued.values())).difference(known):
            self._learn(unknown, known)
        texts = {text: None for own in read.values() for text in own[:2] if isinstance(text, str)}
        lines = {
            text: array("i", [token << DOUBTS for token in ids]).tobytes()
            for text, ids in zip(texts, self._tokens(map(self.model_input, texts)), strict=True)
        }
        for written, (cleaned, suspect, ordinary) in read.items():
            second = lines[suspect] if isinstance(suspect, str) else suspect
            if written in glued:
                apart = b"".join([known[part].suspect for part in glued[written]])
                second = second if apart == second else apart + second
            known[written] = Word(
                lines[cleaned],
                second,
                cleaned,
                letters := letters_of(written),
                ordinary and (len(letters) > 2 or stands_alone(letters)),
                not ordinary and bool(REACHES_FURTHER.search(decode_entities(written))),
            )
            self._size += len(written) + 8

    def words(self, texts: Iterable[str]) -> list[list[Word]]:
        """Each text's words."""
        if self._size > MOST_REMEMBERED:  # other threads keep the table that they began with
            self._known, self._size = {}, 0
        known, split = self._known, [text.split() for text in texts]
        if new := set(chain.from_iterable(split)).difference(known):
            self._learn(new, known)
        return [list(map(known.__getitem__, own)) for own in split]

    def lines(self, words: Sequence[Word]) -> tuple[list[Line], bool]:
        """The lines of these words, and whether UMPS might see more in them together than one by one."""
        if not words:
            return [b""], False
        plain, suspect, _, letters, ordinary, reaches_further = zip(*words, strict=True)
        first, second = b"".join(plain), b"".join(suspect)
        lines = [first] if first == second else [first, second]
        places: Sequence[int] = range(len(words))
        if "" in letters:
            places, ordinary, letters = (tuple(compress(own, letters)) for own in (places, ordinary, letters))
        for start, end, match in self.watch.joined(letters, ordinary):
            start, end = places[start], places[end - 1] + 1
            before, after = suspect[max(0, start - CONTEXT) : start], suspect[end : end + CONTEXT]
            lines.append(b"".join((*before, self._matched([match]), *after)))
        return lines, self._phrases or any(reaches_further) or _in_pieces(letters, ordinary)

    def __call__(self, texts: Sequence[str]) -> list[Lines]:
        """Each text's lines."""
        every = self.words(texts)
        written = list(map(self.lines, every))
        rendered = {row: self.umps(texts[row]) for row, (_, further) in enumerate(written) if further}
        again = dict(zip(rendered, self.words(rendered.values()), strict=True))
        return [
            Lines(
                lines,
                [line for line in self.lines(again[row])[0] if line not in lines] if further else [],
                rendered[row] if further else _word_by_word(texts[row], words),
            )
            for row, (words, (lines, further)) in enumerate(zip(every, written, strict=True))
        ]


def _parts(written: str) -> list[str]:
    """What stands between emoji or, where none divide the word, between blanks."""
    if written.isascii():
        return []
    parts = [*filter(None, EMOJI.split(written))]
    return parts if len(parts) > 1 else [*filter(None, BLANKS.split(written))]


def _word_by_word(text: str, words: Sequence[Word]) -> str:
    cleaned = [word.cleaned for word in words]
    return text if cleaned == text.split() else " ".join(cleaned)


def _in_pieces(letters: Sequence[str], ordinary: Sequence[bool]) -> bool:
    """Whether a word may be written letter by letter, or split by a space."""
    if all(ordinary):
        return False
    pairs = compress(count(), map(lexicon.familiar().__contains__, map(add, letters, letters[1:])))
    if any(not (ordinary[n] and ordinary[n + 1]) for n in pairs):
        return True
    return 3 in map(len, map(add, map(add, letters, letters[1:]), letters[2:]))
