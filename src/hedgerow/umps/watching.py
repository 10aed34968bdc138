"""The watch list: a bundle's most telling words, matched generously against any word that is not ordinary.

A match is only a further reading. It says why it might be wrong, and the screen learns how much that matters.
"""

import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntFlag
from itertools import permutations
from operator import add
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation
from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from hedgerow.umps import lexicon
from hedgerow.umps.languages import commonest_words, ordinary_words
from hedgerow.umps.spellings import DOUBLED, MASK, letters_of, spellings

SHORTEST = 3  # letters in a watched word
# The letters from which a word is still told apart with an edit and with more letters stuck on, or with two edits.
LOOSE_INSIDE, TWO_EDITS = 5, 8
MOST_LOOSE_INSIDE, MOST_LOOSE_AND_SHORT = 120, 24  # words, from the top of the list
MOST_LETTERS, LONGEST_JOINED, FEW_EXTRA, MOST_READINGS = 40, 16, 5, 3
SOUNDS = (
    "ck k q c cc kk", "f ph", "s z", "ss zz", "i ee y ie", "oo u ew", "er a ah uh ur", "x ks", "ing in",
    "ch tch sh", "o oh", "wh h w",
)  # fmt: skip
VOWEL, NO_WORD = re.compile("(?<=.)[aeiou]"), re.compile("(?=.*[jkqvxz])[^aeiouy]{2,3}")
PIECE = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")


class Doubt(IntFlag):
    """Why a match might be chance."""

    EDITED = 1
    REVERSED = 2
    ATTACHED = 4  # other letters are stuck on
    BURIED = 8  # many of them
    RIVALLED = 16  # people write it, or it is as close to some ordinary word
    OUTRANKED = 32  # and that is one of the commonest words
    JOINED = 64  # from pieces with spaces between
    MENTION = 128


DOUBTS = len(Doubt)
EDITED, REVERSED, ATTACHED, BURIED, RIVALLED, OUTRANKED, JOINED, MENTION = map(int, Doubt)  # which is quicker


class Match(NamedTuple):
    """A watched word, and the `Doubt` bits of finding it."""

    word: str
    doubt: int


def _one_edit(word: str, alphabet: str) -> Iterator[str]:
    for i in range(len(word) + 1):
        head, rest, tail = word[:i], word[i:], word[i + 1 :]
        yield from (head + tail, head + tail[:1] + rest[:1] + tail[1:])
        yield from [f"{head}{letter}{rest}" for letter in alphabet]
        yield from [f"{head}{letter}{tail}" for letter in alphabet]


def _respellings(word: str) -> Iterator[str]:
    """By sound, without doubled letters, with its inner letters in any order, and with some masked."""
    for sounds in map(str.split, SOUNDS):
        for old, new in permutations(sounds, 2):
            if old in word:
                yield from (word.replace(old, new), word.replace(old, new, 1))
    yield DOUBLED.sub("", word)
    if len(word) < 7:
        yield from (word[0] + "".join(inner) + word[-1] for inner in permutations(word[1:-1]))


def _stumps(word: str) -> Iterator[str]:
    """Without its vowels, or with several letters masked."""
    yield from (VOWEL.sub("", word), VOWEL.sub(MASK, word))
    for start in range(1, len(word) - 1):
        yield from (
            word[:start] + MASK * (end - start) + word[end:] for end in range(start + 2, len(word) + 1)
        )


def _anagram(word: str) -> str:
    return word[0] + "".join(sorted(word[1:-1])) + word[-1]


class WatchList:
    """`words` go from the most telling down. A `language`'s ordinary words are never matched."""

    def __init__(self, words: Sequence[str], language: str | None) -> None:
        self.words, self.ordinary = words, ordinary_words(language)
        self._commonest = commonest_words(language or "en")
        spelt = list(map(letters_of, words))
        commonest = [letter for letter, _ in Counter("".join(spelt)).most_common(MOST_LETTERS)]
        alphabet = "".join({*commonest, *string.ascii_lowercase, MASK})
        self._whole: dict[str, int] = {}  # each maps a spelling to its word's rank
        inside: dict[str, int] = {}
        for rank, word in reversed(list(enumerate(spelt))):
            near = dict.fromkeys([*_one_edit(word, alphabet), *_respellings(word)], rank)
            self._whole |= dict.fromkeys(_stumps(word), rank) | near
            if len(word) >= LOOSE_INSIDE and rank < MOST_LOOSE_INSIDE:
                inside |= near
                for part in (word[1:], word[:-1]):  # with anything stuck on, these stand for too much
                    inside.pop(part) if len(part) < LOOSE_INSIDE else None
        self._exact = {word: rank for rank, word in reversed(list(enumerate(spelt)))}
        self._whole |= self._exact
        inside |= self._exact
        self._patterns = [(part, rank) for part, rank in inside.items() if len(part) >= SHORTEST]
        self._finder = AhoCorasick(
            [part for part, _ in self._patterns], implementation=Implementation.ContiguousNFA
        )
        self._anagrams = {_anagram(word): rank for word, rank in self._exact.items() if len(word) > 6}
        self._long = [word for word in self._exact if len(word) >= TWO_EDITS]

    def is_ordinary(self, written: str) -> bool:
        """Whether it is one ordinary word, with only punctuation around it."""
        return written.lower().strip(".,:;!?\"'()“”‘’…").replace("’", "'") in self.ordinary

    def _near(self, spelling: str) -> int | None:
        rank = self._whole.get(spelling)
        if rank is None and TWO_EDITS - 2 <= len(spelling) <= LONGEST_JOINED:
            if found := extractOne(spelling, self._long, scorer=OSA.distance, score_cutoff=2):
                return self._exact[found[0]]
            return self._anagrams.get(_anagram(spelling))
        return rank

    def _is_covered(self, letters: str, start: int, end: int) -> bool:
        """Whether these letters are only part of an ordinary word, as in `Scunthorpe`."""
        parts = (letters[a:b] for a in range(max(0, start - 5), start + 1) for b in range(end, end + 6))
        return any(
            len(part) > 4 and part in self.ordinary and part not in self._exact and " " not in part
            for part in parts
        )

    def _cores(self, spelling: str) -> list[str]:
        """What is left without an ordinary word, or letters that spell nothing, at one end or both."""
        size = len(spelling)
        if not SHORTEST + 2 <= size <= LONGEST_JOINED:
            return []
        ends = range(2, min(FEW_EXTRA, size - SHORTEST) + 1)
        starts = [n for n in ends if (part := spelling[:n]) in self._commonest or NO_WORD.fullmatch(part)]
        stops = [
            size - n for n in ends if (part := spelling[-n:]) in self._commonest or NO_WORD.fullmatch(part)
        ]
        return [spelling[a:b] for a in (0, *starts) for b in (size, *stops) if SHORTEST <= b - a < size]

    def _found(self, written: str, every: list[str]) -> Iterator[tuple[int, int, str]]:
        """The doubt and the rank of each match, and the letters that it was found as."""
        lower, odd = written.lower(), []
        for spelling in every:
            if spelling in self._exact:
                yield 0, self._exact[spelling], spelling
            elif spelling not in self.ordinary or not (spelling in lower or len(spelling) > LOOSE_INSIDE):
                odd.append(spelling)
                if (rank := self._near(spelling)) is not None:
                    yield EDITED, rank, spelling
                if (backwards := spelling[::-1]) in self._exact:
                    yield REVERSED, self._exact[backwards], spelling
                elif backwards in self._whole and len(backwards) >= LOOSE_INSIDE:
                    yield REVERSED | EDITED, self._whole[backwards], spelling
                for core in self._cores(spelling):
                    rank = self._whole.get(core, self._anagrams.get(_anagram(core), MOST_LOOSE_INSIDE))
                    if rank < (MOST_LOOSE_INSIDE if len(core) >= LOOSE_INSIDE else MOST_LOOSE_AND_SHORT):
                        yield ATTACHED | EDITED | RIVALLED * (core in self.ordinary), rank, spelling
        letters = " ".join(odd)
        for pattern, start, end in self._finder.find_matches_as_indexes(letters, overlapping=True):
            part, rank = self._patterns[pattern]
            stop = letters.find(" ", end)
            extra = start - letters.rfind(" ", 0, start) - 1 + (len(letters) if stop < 0 else stop) - end
            if extra:
                doubt = ATTACHED | BURIED * (extra > FEW_EXTRA) | EDITED * (part not in self._exact)
                yield doubt | RIVALLED * self._is_covered(letters, start, end), rank, ""

    def _spelt(self, every: list[str], shown: list[str]) -> str:
        if not (found := self.ordinary.intersection(every).difference(shown)) and len(shown) == 1:
            found = self.ordinary.intersection(
                [word[::-1] for word in shown if word not in lexicon.english()]
            )
        longest = max(found, key=lambda word: (len(word), word), default="")
        hidden = len(longest) >= SHORTEST and not any(
            longest in word for word in shown if word in self.ordinary
        )
        return longest if hidden else ""

    def readings(self, written: str, cleaned: str) -> list[Match] | str:
        """The watched words in a token, likeliest first. Failing those, any ordinary word that it spells.

        There is nothing where `cleaned` already shows as much.
        """
        shown, every = PIECE.findall(cleaned.lower()), spellings(written)
        guessed = bool(shown) and self.ordinary.issuperset(shown) and min(map(len, shown)) >= SHORTEST
        outranked = guessed and self._commonest.issuperset(shown)
        best: dict[int, int] = {}
        for doubt, rank, spelling in self._found(written, every):
            rivalled = guessed or lexicon.english().get(spelling, 0) >= lexicon.TARGET
            if doubt:
                doubt |= RIVALLED * rivalled | OUTRANKED * outranked | MENTION * written.startswith("@")
            best[rank] = min(doubt, best.get(rank, doubt), key=int.bit_count)
        plain = {self._exact[word]: 0 for word in shown if word in self._exact}
        # A word that is plain to see explains the letters, so only a longer one can add anything.
        longest = max((len(self.words[rank]) for rank in plain), default=0)
        best = {rank: own for rank, own in best.items() if not own or len(self.words[rank]) > longest}
        if best.keys() <= plain.keys():
            return "" if plain else self._spelt(every, shown)
        best |= plain
        ranked = sorted(best, key=lambda rank: rank.bit_length() + 2 * best[rank].bit_count())
        return [Match(self.words[rank], best[rank]) for rank in ranked[: MOST_READINGS + len(plain)]]

    def joined(self, letters: Sequence[str], ordinary: Sequence[bool]) -> Iterator[tuple[int, int, Match]]:
        """Watched words in pieces: where each starts and ends among tokens with these letters.

        Each match depends on its own pieces alone, so text on either side can add one but never remove one.
        """
        runs, size = list(letters), 1
        while True:
            runs, size = list(map(add, runs, letters[size:])), size + 1
            if not self._whole.keys().isdisjoint(runs):
                for start, run in enumerate(runs):
                    if (rank := self._whole.get(run)) is not None and len(run) >= SHORTEST:
                        pieces = range(start, start + size)
                        words = sum(ordinary[n] and len(letters[n]) > 1 for n in pieces)
                        exact = run in self._exact
                        whole_word = any(letters[n] in self._exact for n in pieces)
                        if words <= 2 if exact else words < 2 and not whole_word and run not in self.ordinary:
                            doubt = JOINED | EDITED * (not exact) | RIVALLED * (words > exact)
                            yield start, start + size, Match(self.words[rank], doubt)
            if size > 2 and (size >= LONGEST_JOINED or min(map(len, runs), default=99) > size + 2):
                return
