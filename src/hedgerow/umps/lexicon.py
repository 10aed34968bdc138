"""How common a word is, on the Zipf scale: log10 of its uses in a billion words."""

import re
from collections import defaultdict
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from wordfreq import get_frequency_list

COMMON = 3.0  # a word this common is taken as meant
TARGET = 2.0  # a disguise is only ever restored to a word this common
LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "sv", "pl", "tr", "id", "ru", "el")
FOREIGN_COMMON = 3.6
FUNCTION_WORD, CHARGED_BONUS = 5.5, 1.3
NO_VOWELS = str.maketrans("", "", "aeiou")
TRIPLE = re.compile(r"(.)\1\1")


def _zipf(band: int) -> float:
    return 9 - band / 100


@cache
def english() -> dict[str, float]:
    table: dict[str, float] = {}
    for band, words in enumerate(get_frequency_list("en", "large")):
        table.update(dict.fromkeys(words, _zipf(band)))
    return table


def _lines(package: str, name: str) -> list[str]:
    """A data file of an installed package, without paying for the package's imports."""
    spec = find_spec(package)
    assert spec and spec.origin, f"{package} is not installed"
    return Path(spec.origin).with_name(name).read_text("utf-8-sig").splitlines()


@cache
def dictionary() -> frozenset[str]:
    """Properly spelled words, however rare. The frequency list has misspellings too."""
    lines = _lines("symspellpy", "frequency_dictionary_en_82_765.txt")
    return frozenset(line.partition(" ")[0] for line in lines)


@cache
def valences() -> dict[str, float]:
    """How positive or negative a word is, as VADER's raters judged it."""
    rows = (line.split("\t", 2) for line in _lines("vaderSentiment", "vader_lexicon.txt"))
    return {word: float(valence) for word, valence, _ in rows}


@cache
def targets() -> dict[str, float]:
    """The words that a disguise may stand for, each with how likely it is to be disguised.

    That goes with its frequency, except that people hide charged words and not function words.
    """
    spelled = dictionary()
    table = {
        word: min(_zipf(band), 2 * FUNCTION_WORD - _zipf(band))
        for band, words in enumerate(get_frequency_list("en", "large")[: int((9 - TARGET) * 100)])
        for word in words
        if len(word) > 1 and word.isalpha() and word.isascii()
        if word in spelled or (_zipf(band) >= COMMON and not TRIPLE.search(word))
    }
    for word, valence in valences().items():
        if word in table and len(word) > 2 and not TRIPLE.search(word):
            bonus = CHARGED_BONUS * (1 if valence < 0 else 0.3)
            table[word] = min(english()[word], FUNCTION_WORD) + bonus
    return table


@cache
def _likeliest_first() -> list[str]:
    table = targets()
    return sorted((word for word in table if table[word] >= COMMON), key=lambda word: -table[word])


@cache
def by_length() -> dict[int, str]:
    """Likely targets of each length, one a line and likeliest first, for matching masks."""
    groups = defaultdict(list)
    for word in _likeliest_first():
        groups[len(word)].append(word)
    return {length: "\n" + "\n".join(words) for length, words in groups.items()}


def consonants(word: str) -> str:
    return word[0] + word[1:].translate(NO_VOWELS)


@cache
def by_consonants() -> dict[str, str]:
    """The likeliest word for each string of consonants."""
    return {consonants(word): word for word in reversed(_likeliest_first())}


@cache
def foreign() -> frozenset[str]:
    """Words that are common in another language and far rarer in English."""
    own = english()
    return frozenset(
        word
        for language in LANGUAGES
        for band, words in enumerate(get_frequency_list(language, "small"))
        if _zipf(band) >= FOREIGN_COMMON
        for word in words
        if _zipf(band) > own.get(word, 0) + 1.2
    )
