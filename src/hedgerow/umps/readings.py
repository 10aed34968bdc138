"""The words that a string of letters may stand for.

Each reading scores the Zipf frequency of its word less the cost of the disguise, a log10 probability.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby, islice, product
from typing import NamedTuple

from hedgerow.umps import lexicon

LEET = {
    "0": "o", "1": "il", "2": "z", "3": "e", "4": "a", "5": "s", "6": "gb", "7": "t", "8": "b",
    "9": "g", "@": "ao", "$": "s", "!": "il", "|": "li", "+": "t",
}  # fmt: skip
USUAL_LEET = str.maketrans({sign: letters[0] for sign, letters in LEET.items()})
AMBIGUOUS_LEET = re.compile("[16@!|]")
RUN = re.compile(r"(.)\1+")
REPEATED = re.compile(r"(.)(?=\1)")
MOST_SPELLINGS = 16
LONGEST_WORD = 24
VOWELS = "aeiouy"
ALIKE = {"il", "li", "uv", "vu", "sz", "zs", "ck", "kc", "gq", "qg"}

STRETCH, DOUBLE, UNDOUBLE, VOWEL, SWAP = 0.2, 0.9, 1.2, 1.7, 1.8
DROP, SIMILAR, ADD, CHANGE = 2.1, 2.6, 3.1, 3.5


class Reading(NamedTuple):
    """A word, and how likely it is to be what was meant."""

    score: float
    word: str


class Slip(NamedTuple):
    """A word one typo away, the cost of that kind of typo, and where it is."""

    word: str
    cost: float
    place: int


def unleeted(word: str) -> list[str]:
    """The spellings of a lower-case word with its digits and signs read as letters, usual one first."""
    usual = word.translate(USUAL_LEET)
    if not AMBIGUOUS_LEET.search(word):
        return [usual]
    if len(word) > LONGEST_WORD:
        return [usual, word.replace("1", "l").translate(USUAL_LEET)]
    choices = product(*(LEET.get(sign, sign) for sign in word))
    return ["".join(letters) for letters in islice(choices, MOST_SPELLINGS)]


@cache
def _by_skeleton() -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for word in lexicon.targets():
        if RUN.search(word):
            index.setdefault(_skeleton(word), []).append(word)
    return index


def _skeleton(word: str) -> str:
    return REPEATED.sub("", word)


def unstretched(word: str) -> Reading | None:
    """The likeliest word left when each run of a letter is shortened to one or two."""
    skeleton, found = _skeleton(word), []
    for plain in (skeleton, *_by_skeleton().get(skeleton, ())):
        if score := lexicon.likelihood(plain):
            written, meant = ([len(list(run)) for _, run in groupby(w)] for w in (word, plain))
            pairs = [(have, want) for have, want in zip(written, meant, strict=True) if have != want]
            if all(have > want for have, want in pairs):
                cost = sum(3 if have > 2 and want == 1 else 1 for have, want in pairs)
                found.append(Reading(score - STRETCH * cost, plain))
    return max(found, default=None)


def _slip(written: str, word: str) -> Slip | None:
    i = next((i for i, (a, b) in enumerate(zip(written, word, strict=False)) if a != b), None)
    i = min(len(written), len(word)) if i is None else i
    if len(written) > len(word):
        if written[i + 1 :] != word[i:]:
            return None
        return Slip(word, DOUBLE if i and written[i] == written[i - 1] else ADD, i)
    if len(written) < len(word):
        if written[i:] != word[i + 1 :]:
            return None
        inner_vowel = word[i] in VOWELS and 0 < i < len(written)
        return Slip(word, UNDOUBLE if i and word[i] == word[i - 1] else VOWEL if inner_vowel else DROP, i)
    if written[i + 1 :] == word[i + 1 :]:
        similar = written[i] + word[i] in ALIKE or (written[i] in VOWELS and word[i] in VOWELS)
        return Slip(word, SIMILAR if similar else CHANGE, i)
    swapped = word[:i] + word[i + 1 : i + 2] + word[i] + word[i + 2 :]
    return Slip(word, SWAP, i) if written == swapped else None


def mistyped(written: str) -> Iterator[Slip]:
    """The words that are one typo away."""
    deletions = lexicon.deletions()
    shorter = [written[:i] + written[i + 1 :] for i in range(len(written))]
    near = set(shorter)
    near.update([word[: i + 1] + written[i] + word[i + 1 :] for i, word in enumerate(shorter)])
    if len(written) < lexicon.LONG:
        near.update(" ".join(filter(None, map(deletions.get, (written, *shorter)))).split())
    for length in range(max(len(written), lexicon.LONG), len(written) + 2):
        halves, half, head, tail = lexicon.halves(), length // 2, written[:2], written[2:]
        near.update(halves.get(f"{written[:half]}{length}", "").split())
        same_end = halves.get(f"{length}{written[-half:]}", "").split()  # hundreds end in -tion
        near.update([word for word in same_end if word.startswith(head) or word.endswith(tail)])
    skeleton = _skeleton(written)  # a doubled or undoubled letter is telling enough for rarer words too
    near.update(w for w in (skeleton, *_by_skeleton().get(skeleton, ())) if abs(len(w) - len(written)) == 1)
    near = lexicon.targets().keys() & near
    near.discard(written)
    return filter(None, (_slip(written, word) for word in near))


def words_at(letters: str, start: int) -> Iterator[tuple[int, str]]:
    """Each familiar word that begins at `start`, with its end."""
    prefixes, familiar, english = lexicon.prefixes(), lexicon.familiar(), lexicon.english()
    for end in range(start + 1, len(letters) + 1):
        if (part := letters[start:end]) not in prefixes:
            return
        if part in familiar and (len(part) > 2 or english[part] >= 5.5) or part in ("a", "i", "u"):
            yield end, part


def separated(letters: str) -> Reading | None:
    """The likeliest run of familiar words that spells these letters (Viterbi)."""
    english, familiar = lexicon.english(), lexicon.familiar()
    best, reached = {0: (9.0, 0)}, 0
    for start in range(len(letters)):
        if start > reached:
            return None
        if start in best:
            for end, word in words_at(letters, start):
                score = best[start][0] + max(english.get(word, 0), familiar.get(word, 0)) - 9
                if end not in best or score > best[end][0]:
                    best[end], reached = (score, start), max(reached, end)
    if not letters or len(letters) not in best:
        return None
    parts, end = [], len(letters)
    while end:
        parts.append(letters[best[end][1] : end])
        end = best[end][1]
    return Reading(best[len(letters)][0], " ".join(reversed(parts)))
