"""The watch list: a bundle's most telling words, matched generously against any word that is not ordinary.

A match is only a further reading. It says why it might be wrong, and the screen learns how much that matters.
"""

import re
import string
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntFlag
from itertools import accumulate, compress, count, permutations, product
from operator import add
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation
from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from hedgerow.umps import lexicon, tokens
from hedgerow.umps.languages import commonest_words, ordinary_words, slip_rate
from hedgerow.umps.readings import USUAL_LEET
from hedgerow.umps.spellings import DOUBLED, MASK, is_tampered, letters_of, spellings

SHORTEST, SHORT_NAME = 3, 6  # letters in a watched word, and characters in a mention
# The letters from which a word is told apart despite an edit and letters stuck on, and despite two edits.
LOOSE_INSIDE, TWO_EDITS = 5, 8
MOST_LOOSE_INSIDE, MOST_LOOSE_AND_SHORT = 120, 40  # words, from the top of the list
FAR_HIGHER = 5  # times as near the top of the list
MOST_LETTERS, LONGEST_JOINED, FEW_EXTRA, MOST_READINGS = 40, 16, 5, 3
SOUNDS = (
    "ck k q c cc kk", "f ph", "s z", "ss zz", "i ee y ie", "oo u ew", "er a ah uh ur", "x ks", "ing in",
    "ch tch sh", "o oh", "wh h w",
)  # fmt: skip
VOWEL, CONSONANTS, RARE = re.compile("(?<=.)[aeiou]"), "bcdfghjklmnpqrstvwxz", set("jkqvxz")
NO_WORD = {"".join(own) for n in (2, 3) for own in product(CONSONANTS, repeat=n) if RARE.intersection(own)}
# A user's name or a link, whose letters are odd as a rule.
NAMED = re.compile(r"\W?@(\w{1,20})\W?|https?://([\w./]+)\W?", re.ASCII)
ODD_AS_A_RULE = re.compile(
    r"""["“(.]?(?:@(?P<name>\w+)|https?://(?P<link>[a-z.]+/[a-zA-Z\d]+)|[$£]?[\d.,:/-]+%?"""
    r"""|(?P<words>#[A-Za-z]+|[A-Za-z]+(?:[-.,:;?/]{1,4}[A-Za-z]+){1,2}))[.,:;?!"”…)]*""",
    re.ASCII,
)
LETTER_RUN = re.compile("[a-z]+")
PIECE = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")


class Doubt(IntFlag):
    """Why a match might be chance, or why it is hardly that."""

    EDITED = 1
    REVERSED = 2
    ATTACHED = 4  # other letters are stuck on
    BURIED = 8  # many of them
    RIVALLED = 16  # people write it, or it is as close to some ordinary word
    JOINED = 32  # from pieces with spaces between, or run together with whole words
    MENTION = 64
    TAMPERED = 128  # digits or signs stand among its letters
    # How often honest writers slip into these very letters. Each step includes those before it.
    SOMETIMES = 256
    OFTEN = 512
    VERY_OFTEN = 1024


DOUBTS = len(Doubt)
# Plain integers are several times as quick.
EDITED, REVERSED, ATTACHED, BURIED, RIVALLED, JOINED, MENTION, TAMPERED, *SLIPS = map(int, Doubt)
SLIP_STEPS = (10**3.8, 10**4.8, 10**5.8)  # in a billion mistyped words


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


def _respellings(word: str, scrambled: int) -> Iterator[str]:
    """By sound, without doubled letters and, if it is no longer than `scrambled`, in any inner order."""
    for sounds in map(str.split, SOUNDS):
        for old, new in permutations(sounds, 2):
            if old in word:
                yield from (word.replace(old, new), word.replace(old, new, 1))
    yield DOUBLED.sub("", word)
    if len(word) <= scrambled:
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
        self._commonest, self._language = commonest_words(language or "en"), language or "en"
        spelt = list(map(letters_of, words))
        commonest = [letter for letter, _ in Counter("".join(spelt)).most_common(MOST_LETTERS)]
        alphabet = "".join({*commonest, *string.ascii_lowercase, MASK})
        # Each of these maps a spelling to its word's rank. Where two words share one, the higher has it.
        self._exact = {word: rank for rank, word in reversed(list(enumerate(spelt)))}
        self._whole: dict[str, int] = {}
        self._inside: dict[str, int] = {}
        self._runners_up: dict[str, int] = {}
        for word, rank in self._exact.items():
            near = dict.fromkeys(
                [*_one_edit(word, alphabet), *_respellings(word, 6 + (rank < MOST_LOOSE_AND_SHORT))], rank
            )
            self._runners_up |= {shared: self._whole[shared] for shared in self._whole.keys() & near}
            self._whole |= dict.fromkeys(_stumps(word), rank) | near
            if len(word) >= LOOSE_INSIDE and rank < MOST_LOOSE_INSIDE:
                # With anything stuck on, a short word less an end would stand for too much.
                ends = (word[1:], word[:-1]) * (len(word) == LOOSE_INSIDE)
                self._inside |= {part: rank for part in near if len(part) > SHORTEST and part not in ends}
        self._inside |= self._exact
        self._finder = AhoCorasick(self._inside, implementation=Implementation.ContiguousNFA)
        self._exact_finder = AhoCorasick([word for word in self._exact if len(word) > SHORTEST])
        self._anagrams = {_anagram(word): rank for word, rank in self._exact.items() if len(word) > 6}
        self._long = [word for word in spelt[:MOST_LOOSE_INSIDE] if len(word) >= TWO_EDITS]
        self._parts = list(self._inside)

    def is_ordinary(self, written: str) -> bool:
        """Whether it is one ordinary word, with only punctuation around it."""
        word = written.lower().strip(".,:;!?\"'()“”‘’…").replace("’", "'")
        return word in self.ordinary or word.removesuffix("'s") in self.ordinary

    def _cores(self, spelling: str) -> list[str]:
        """What is left without a common word, or letters that spell nothing, at one end or both."""
        size, common = len(spelling), self._commonest
        ends = range(2, min(FEW_EXTRA, size - SHORTEST) + 1)
        starts = [n for n in ends if (part := spelling[:n]) in common or part in NO_WORD]
        stops = [size - n for n in ends if (part := spelling[-n:]) in common or part in NO_WORD]
        return [spelling[a:b] for a in (0, *starts) for b in (size, *stops) if SHORTEST <= b - a < size]

    def _far(self, spelling: str) -> Iterator[tuple[int, int, str]]:
        """The costlier searches: for two edits, for any order, and for an edit with letters stuck on."""
        if len(spelling) >= TWO_EDITS - 2:
            if found := extractOne(spelling, self._long, scorer=OSA.distance, score_cutoff=2):
                yield EDITED, self._exact[found[0]], spelling
            if (key := _anagram(spelling)) in self._anagrams:
                yield EDITED, self._anagrams[key], spelling
        for core in self._cores(spelling):
            rank = self._whole.get(core, self._anagrams.get(_anagram(core)) if len(core) > 6 else None)
            if (
                rank is not None
                and rank < (MOST_LOOSE_INSIDE, MOST_LOOSE_AND_SHORT)[len(core) < LOOSE_INSIDE]
            ):
                yield ATTACHED | EDITED | RIVALLED * (core in self.ordinary), rank, spelling

    def _within(self, letters: str) -> Iterator[tuple[int, int, str]]:
        """Matches with other letters stuck on. One may be part of an ordinary word, as in `Scunthorpe`."""
        for pattern, start, end in self._finder.find_matches_as_indexes(letters, overlapping=True):
            part = self._parts[pattern]
            before = letters[max(0, start - FEW_EXTRA - 1) : start].rpartition(" ")[2]
            after = letters[end : end + FEW_EXTRA + 1].partition(" ")[0]
            if not (before or after):
                continue
            doubt = ATTACHED | BURIED * (len(before) + len(after) > FEW_EXTRA)
            if part not in self._exact:
                doubt |= EDITED
            elif all(
                not own or own in NO_WORD or len(own) > 1 and own in self._commonest
                for own in (before, after)
            ):
                doubt = JOINED | RIVALLED * (before + part + after in lexicon.english())
            elif len(part) < LOOSE_INSIDE:
                around = {
                    before[a:] + part + after[:b]
                    for a in range(len(before) + 1)
                    for b in range(len(after) + 1)
                }
                longer = [
                    word for word in self.ordinary & around if len(word) > 4 and word not in self._exact
                ]
                doubt |= RIVALLED * bool(longer)
            yield doubt, self._inside[part], ""

    def _may_hide(self, lower: str) -> bool:
        """Whether a watched word is plain in it, or nearly all of one of its runs of letters or leetspeak."""
        parts, spelt = LETTER_RUN.findall(lower), LETTER_RUN.findall(lower.translate(USUAL_LEET))
        ways = {*parts, *spelt, "".join(parts), "".join(spelt)}
        return bool(
            self._exact_finder.find_matches_as_indexes(every := " ".join(ways))
            or not self._whole.keys().isdisjoint(ways - self.ordinary)
            or not self._exact.keys().isdisjoint(f"{every} {every[::-1]}".split())
        )

    def is_innocent(self, written: str) -> bool:
        """Whether it is of a kind that is odd as a rule, and a quick test finds nothing hidden in it.

        Those kinds are a user's name, a link, a number, and ordinary words with a sign between them.
        """
        if not (kind := ODD_AS_A_RULE.fullmatch(written)):
            return False
        lower = (kind["name"] or kind["link"] or written).lower()
        if kind["name"]:
            return tokens.is_user(written) and not self._may_hide(lower)
        if kind["words"]:
            parts = LETTER_RUN.findall(lower)
            if not self.ordinary.issuperset(parts) or (len(parts) > 1 and "".join(parts) in self.ordinary):
                return False
        return not self._may_hide(lower)

    def _found(self, written: str, every: list[str], named: bool) -> Iterator[tuple[int, int, str]]:
        """The doubt and the rank of each match, and the letters that it was found as."""
        lower, odd, whole = written.lower(), [], self._whole
        for spelling in every:
            if spelling in self._exact:
                yield 0, self._exact[spelling], spelling
            if spelling not in self.ordinary or not (spelling in lower or len(spelling) > LOOSE_INSIDE):
                odd.append(spelling)
                if spelling in whole:
                    yield EDITED, whole[spelling], spelling
                    if (rank := self._runners_up.get(spelling, MOST_LOOSE_INSIDE)) < MOST_LOOSE_AND_SHORT:
                        yield EDITED, rank, spelling
                elif not named and SHORTEST + 2 <= len(spelling) <= LONGEST_JOINED:
                    yield from self._far(spelling)
                if (backwards := spelling[::-1]) in whole:
                    if backwards in self._exact:
                        yield REVERSED, self._exact[backwards], spelling
                    elif len(backwards) > LOOSE_INSIDE and not named:
                        yield REVERSED | EDITED, whole[backwards], spelling
        # Names and links are full of strings that are an edit away from something.
        yield from (one for one in self._within(" ".join(odd)) if not (named and one[0] & EDITED))

    def _spelt(self, written: str, every: list[str], shown: list[str]) -> str:
        if any(len(word) > SHORTEST and word in self.ordinary for word in shown) and "%" not in written:
            return ""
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
        if not (every := spellings(written)):
            return ""
        named = NAMED.fullmatch(written)
        # A short name in small letters may as well be a word with `@` for its first letter.
        named = named if len(written) > SHORT_NAME or not written.islower() else None
        mention = bool(named and named[1])
        shown = PIECE.findall(cleaned.lower())
        if not (found := list(self._found(written, every, bool(named)))):
            return "" if mention else self._spelt(written, every, shown)
        guessed = bool(shown) and self.ordinary.issuperset(shown) and min(map(len, shown)) >= SHORTEST
        best: dict[int, int] = {}
        for doubt, rank, spelling in found:
            rivalled = guessed or lexicon.english().get(spelling, 0) >= lexicon.TARGET
            if doubt:
                doubt |= RIVALLED * rivalled | MENTION * mention
            best[rank] = min(doubt, best.get(rank, doubt), key=int.bit_count)
        plain = {self._exact[word]: 0 for word in shown if word in self._exact}
        # A word that is plain to see explains the letters, so only a longer or far more telling one can add.
        longest = max((len(self.words[rank]) for rank in plain), default=0)
        top = min(plain, default=0) // FAR_HIGHER
        best = {n: own for n, own in best.items() if not own or len(self.words[n]) > longest or n < top}
        if best.keys() <= plain.keys():
            return "" if plain else self._spelt(written, every, shown)
        best |= plain
        ranked = sorted(best, key=lambda rank: rank.bit_length() + 2 * best[rank].bit_count())
        shared = 0 if named else TAMPERED if is_tampered(written) else self._slips(letters_of(written))
        return [
            Match(self.words[rank], best[rank] | shared if best[rank] or shared == TAMPERED else 0)
            for rank in ranked[: MOST_READINGS + len(plain)]
        ]

    def _slips(self, letters: str) -> int:
        return sum(SLIPS[: bisect(SLIP_STEPS, slip_rate(letters, self._language))])

    def _astride(self, letters: Sequence[str], ordinary: Sequence[bool]) -> Iterator[tuple[int, int, Match]]:
        """Longer watched words among pieces whose spaces have been moved: `ani di otand`."""
        found = self._exact_finder.find_matches_as_indexes(whole := "".join(letters), overlapping=True)
        ends = list(accumulate(map(len, letters))) if found else []
        for _, first, stop in found:
            start, end = bisect(ends, first), bisect(ends, stop - 1) + 1
            spare = sum(map(len, letters[start:end])) - (stop - first)
            if end - start > 1 and stop - first >= LOOSE_INSIDE and 0 < spare <= 2 * FEW_EXTRA:
                word, words = whole[first:stop], sum(ordinary[start:end])
                if words < end - start and self._exact.keys().isdisjoint(letters[start:end]):
                    yield (
                        start,
                        end,
                        Match(self.words[self._exact[word]], JOINED | ATTACHED | RIVALLED * bool(words)),
                    )

    def joined(self, letters: Sequence[str], ordinary: Sequence[bool]) -> Iterator[tuple[int, int, Match]]:
        """Watched words in pieces: where each starts and ends among tokens with these letters.

        Each match depends on its own pieces alone, so text on either side can add one but never remove one.
        """
        runs, size = letters, 1
        ranks = self._exact if all(ordinary) else self._whole
        if ranks is self._whole:
            yield from self._astride(letters, ordinary)
        while size < 3 or (size < LONGEST_JOINED and runs and min(map(len, runs)) <= size + 2):
            runs, size = list(map(add, runs, letters[size:], strict=False)), size + 1
            for start in compress(count(), map(ranks.__contains__, runs)):
                run, end = runs[start], start + size
                exact, words = run in self._exact, sum(ordinary[start:end])
                hidden = (
                    words < 2
                    and run not in self.ordinary
                    and self._exact.keys().isdisjoint(letters[start:end])
                )
                if len(run) >= SHORTEST and (words <= 2 if exact else hidden):
                    doubt = JOINED | EDITED * (not exact) | RIVALLED * (words > exact)
                    yield start, end, Match(self.words[self._exact.get(run, ranks[run])], doubt)
