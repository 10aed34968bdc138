"""The words that one disguised word may stand for.

Each reading scores the Zipf frequency of its word less the cost of the disguise, a log10
probability. `words.restore` takes the best one if it beats the word as written.
"""

import re
import string
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, product
from typing import NamedTuple

from hedgerow.umps import lexicon

LEET = {
    "0": "o", "1": "il", "2": "z", "3": "e", "4": "a", "5": "s", "6": "gb", "7": "t", "8": "b",
    "9": "g", "@": "ao", "$": "s", "!": "il", "|": "li", "+": "t",
}  # fmt: skip
MOST_SPELLINGS = 64
LIKELIEST = lexicon.FUNCTION_WORD + 1.4  # hardly a target scores more, which bounds an edit's gain

STRETCH, DOUBLE, UNDOUBLE, VOWEL, SWAP, DROP, ADD, CHANGE = 0.2, 0.9, 1.2, 1.7, 2.1, 2.7, 2.8, 3.3
MASK, STRAY_SIGN, NO_VOWELS, JOIN = 0.2, 1.5, 2.4, 2.0


class Reading(NamedTuple):
    score: float
    word: str


def _known(words: Iterable[str], cost: float) -> Iterator[Reading]:
    targets = lexicon.targets()
    return (Reading(targets[word] - cost, word) for word in targets.keys() & words)


def unleeted(word: str) -> list[str]:
    choices = product(*(LEET.get(sign, sign) for sign in word))
    return ["".join(letters) for letters in islice(choices, 16)]


def unstretched(word: str) -> Iterator[Reading]:
    """The word itself, and every way of shortening its runs to one letter or two."""
    choices = []
    runs = [(letter, len(list(run))) for letter, run in groupby(word)]
    stretched = any(length > 2 for _, length in runs)
    for letter, length in runs:
        if length == 1:
            choices.append([(letter, 0.0)])
        elif length == 2:
            choices.append([(letter * 2, 0.0), (letter, STRETCH if stretched else DOUBLE)])
        else:
            choices.append([(letter, STRETCH * 3), (letter * 2, STRETCH)])
    for spelling in islice(product(*choices), MOST_SPELLINGS):
        letters, costs = zip(*spelling, strict=True)
        if (score := lexicon.likelihood(plain := "".join(letters))) and (stretched or len(plain) > 2):
            yield Reading(score - sum(costs), plain)


def unmasked(word: str, cost: float) -> Iterator[Reading]:
    """The likeliest word that fits, where each character that is no letter hides one letter."""
    hidden = sum(not sign.isalpha() for sign in word)
    if len(word) > 2 and (word[0].isalpha() or hidden == 1):
        pattern = "\n" + re.sub("[^a-z]", ".", word)
        if found := re.search(pattern, lexicon.by_length().get(len(word), "")):
            yield from _known([found[0][1:]], cost)


def mistyped(word: str, to_beat: float) -> Iterator[Reading]:
    """Words one slip away. Kinds of slip too costly to beat `to_beat` are not tried."""
    cuts, letters = [(word[:i], word[i:]) for i in range(len(word) + 1)], string.ascii_lowercase
    # A short string is one slip from some word by chance, and a long one hardly ever.
    chance = 0.6 if len(word) < 5 else -0.3 * min(len(word) - 5, 3)
    kinds = (
        (UNDOUBLE, (a + b[0] + b for a, b in cuts[1:-1])),
        (VOWEL, (a + vowel + b for a, b in cuts[1:-1] for vowel in "aeiou")),
        (SWAP, (a + b[1] + b[0] + b[2:] for a, b in cuts[:-2])),
        (DROP, (a + letter + b for a, b in cuts for letter in letters)),
        (ADD + chance, (a + b[1:] for a, b in cuts[:-1])),
        (CHANGE + chance, (a + letter + b[1:] for a, b in cuts[:-1] for letter in letters)),
    )
    for cost, spellings in kinds:
        if cost < LIKELIEST - to_beat:
            yield from _known(spellings, cost)
    if word == lexicon.consonants(word) and word in lexicon.by_consonants():
        yield from _known([lexicon.by_consonants()[word]], NO_VOWELS)


def separated(letters: str) -> Iterator[Reading]:
    """The likeliest run of common words that spells these letters (Viterbi)."""
    english, best = lexicon.english(), {0: (9.0, "")}
    for end in range(1, len(letters) + 1):
        for start in range(max(0, end - 14), end):
            if start in best and (zipf := english.get(part := letters[start:end], 0)):
                enough = (
                    part in ("a", "i", "u") if len(part) == 1 else zipf >= (5.5 if len(part) == 2 else 3.3)
                )
                score = best[start][0] + zipf - 9
                if enough and (end not in best or score > best[end][0]):
                    best[end] = score, f"{best[start][1]} {part}"
    if letters and len(letters) in best:
        score, words = best[len(letters)]
        yield Reading(score - JOIN, words[1:])
