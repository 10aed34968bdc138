"""How the screen reads one word: the text between two spaces, with no regard to what is around it."""

import re
from array import array
from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple

from tokenizers import Tokenizer

from hedgerow.runtime.tokens import word_tokenizer
from hedgerow.umps import Umps
from hedgerow.umps.blanks import FILLER
from hedgerow.umps.characters import decode_entities
from hedgerow.umps.segments import stands_alone
from hedgerow.umps.spellings import letters_of
from hedgerow.umps.symbols import PICTURE
from hedgerow.umps.watching import DOUBTS, Match, WatchList
from hedgerow.umps.words import ALTERNATING_CASE

Line = bytes  # 32-bit tokens: an id, shifted left past the bits of its doubt
TOKEN_BYTES = 4
MOST_REMEMBERED = 2_000_000  # characters
SYMBOLS = re.compile("[^\\w -~£€¥‘’“”\u0300-\u0fff]+|[~^`|]+")
EMOJI, BLANKS = re.compile(f"[{PICTURE}\ufe0f]+"), re.compile(f"(?:[\u200b\u2060]|{FILLER.pattern})+")
REACHES_FURTHER = re.compile("[<\\[\u202a-\u202e\u2066-\u2069]|>!")
ASIDE = re.compile(r"[(\[{][^\W\d]{2,}[)\]}]")


class Word(NamedTuple):
    """One word's readings."""

    plain: Line  # as UMPS cleans it
    suspect: Line  # as the watched words in it, or else without UMPS's guesses, emoji and symbols
    cleaned: str
    letters: str
    ordinary: bool  # and no mere letter or two
    reaches_further: bool  # whether it may change how other words are shown
    aside: bool  # in brackets, so that a reader may skip it


class WordReader:
    """It remembers the words that it has read. `model_input` turns cleaned text into the tokenizer's."""

    def __init__(
        self, tokenizer: Tokenizer, umps: Umps, model_input: Callable[[str], str], watch: WatchList
    ) -> None:
        self.tokenizer, self.umps, self.model_input, self.watch = tokenizer, umps, model_input, watch
        self._ids = word_tokenizer(tokenizer)
        self._known: dict[str, Word] = {}
        self._size = 0
        self._watched = {word: self._ids(word) for word in watch.words}

    def _line(self, cleaned: str) -> Line:
        return array("i", [token << DOUBTS for token in self._ids(self.model_input(cleaned))]).tobytes()

    def _matched(self, matches: Iterable[Match]) -> Line:
        tokens = [token << DOUBTS | doubt for word, doubt in matches for token in self._watched[word]]
        return array("i", tokens).tobytes()

    def _suspect(self, shown: str, cleaned: str, plain: Line, ordinary: bool) -> Line:
        if not ordinary and self.watch.words and (found := self.watch.readings(shown, cleaned)):
            line = self._line(found) if isinstance(found, str) else self._matched(found)
        elif shown.isascii() and shown.isalpha() and " " not in cleaned:
            line = plain if shown == cleaned else self._line(shown)
        else:
            line = plain if (bare := SYMBOLS.sub(" ", cleaned).strip()) == cleaned else self._line(bare)
        # Emoji and blanks may stand for spaces, and then each part is a word of its own.
        if len(parts := _parts(shown)) > 1:
            apart = b"".join([word.suspect for word in self._look_up([parts])[0]])
            return line if apart == line else apart + line
        return line

    def _read(self, written: str) -> Word:
        shown = decode_entities(written)
        ordinary = self.watch.is_ordinary(shown)
        # Most words need neither UMPS nor the watch list, which take ten times as long as all the rest.
        innocent = not ALTERNATING_CASE.search(shown) if ordinary else self.watch.is_innocent(shown)
        if innocent and not self.umps.substitutions:
            cleaned, plain = shown, self._line(shown)
            suspect = plain
        else:
            owners, cleaned = self.umps.is_owners(shown), self.umps.word(shown)
            plain, ordinary = self._line(cleaned), ordinary or owners
            suspect = plain if owners else self._suspect(shown, cleaned, plain, ordinary)
        return Word(
            plain,
            suspect,
            cleaned,
            letters := letters_of(shown),
            ordinary and (len(letters) > 2 or stands_alone(letters)),
            not (ordinary or innocent) and bool(REACHES_FURTHER.search(shown)),
            shown[-1:] in ")]}" and bool(ASIDE.fullmatch(shown)),
        )

    def _look_up(self, texts: list[list[str]]) -> list[list[Word]]:
        known = self._known
        for written in set(chain.from_iterable(texts)).difference(known):
            known[written] = self._read(written)
            self._size += len(written) + 8
        return [list(map(known.__getitem__, own)) for own in texts]

    def words(self, texts: Iterable[str]) -> list[list[Word]]:
        """Each text's words."""
        if self._size > MOST_REMEMBERED:  # other threads keep the table that they began with
            self._known, self._size = {}, 0
        return self._look_up([text.split() for text in texts])


def _parts(shown: str) -> list[str]:
    """What stands between emoji or, where none divide the word, between blanks."""
    if shown.isascii():
        return []
    parts = [*filter(None, EMOJI.split(shown))]
    return parts if len(parts) > 1 else [*filter(None, BLANKS.split(shown))]
