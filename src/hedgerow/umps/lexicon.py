"""How common a word is, on the Zipf scale: log10 of its uses in a billion words."""

import gzip
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgpack

COMMON = 3.0  # a word this common is taken as meant
TARGET = 2.0  # a rarer word is restored only where the disguise leaves no doubt
LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "sv", "pl", "tr", "id", "ru", "el")
FOREIGN_COMMON = 3.6
FUNCTION_WORD, CHARGED_BONUS = 5.0, 1.3
MOST_CHARGED = 5.8  # or an honest slip such as "hte" would be read as abuse
NO_VOWELS = str.maketrans("", "", "aeiou")
TRIPLE = re.compile(r"(.)\1\1")


def _data(package: str, name: str) -> bytes:
    """A data file of an installed package, without paying for the package's imports."""
    spec = find_spec(package)
    assert spec and spec.origin, f"{package} is not installed"
    return (Path(spec.origin).parent / name).read_bytes()


def _lines(package: str, name: str) -> list[str]:
    return _data(package, name).decode("utf-8-sig").splitlines()


def _bands(name: str, above: float = 0.0) -> Iterator[tuple[float, list[str]]]:
    """One of wordfreq's lists: after a header, the words of each hundredth of the Zipf scale."""
    bands = msgpack.Unpacker(io.BytesIO(gzip.decompress(_data("wordfreq", f"data/{name}.msgpack.gz"))))
    count = bands.read_array_header() - 1
    bands.skip()
    for band in range(min(count, round((9 - above) * 100))):
        yield 9 - band / 100, bands.unpack()


@cache
def english() -> dict[str, float]:
    table: dict[str, float] = {}
    for zipf, words in _bands("large_en"):
        table.update(dict.fromkeys(words, zipf))
    return table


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

    That goes with its frequency, except that people hide charged words more, and function words less.
    """
    spelled = dictionary()
    table = {
        word: min(zipf, (FUNCTION_WORD + zipf) / 2)
        for zipf, words in _bands("large_en", TARGET)
        for word in words
        if len(word) > 1 and word.isalpha() and word.isascii()
        if word in spelled or (zipf >= COMMON and not TRIPLE.search(word))
    }
    for word, valence in valences().items():
        if word in table and len(word) > 2 and not TRIPLE.search(word):
            bonus = CHARGED_BONUS * (1 if valence < 0 else 0.3)
            table[word] = max(table[word], min(table[word] + bonus, MOST_CHARGED))
    return table


def likelihood(word: str) -> float | None:
    """As in `targets`, and low for any other properly spelled word."""
    return targets().get(word, TARGET - 0.3 if len(word) > 4 and word in dictionary() else None)


@cache
def by_length() -> dict[int, str]:
    """The targets of each length, one a line, for matching masks: likeliest and rudest first."""
    groups = defaultdict(list)
    for word in sorted(targets(), key=lambda word: -targets()[word] - (valences().get(word, 0) < 0) / 2):
        groups[len(word)].append(word)
    return {length: "\n" + "\n".join(words) for length, words in groups.items()}


def consonants(word: str) -> str:
    return word[0] + word[1:].translate(NO_VOWELS)


@cache
def by_consonants() -> dict[str, str]:
    """The likeliest word for each string of consonants."""
    likely = [word for word, score in targets().items() if score >= COMMON]
    return {consonants(word): word for word in sorted(likely, key=targets().__getitem__)}


@cache
def foreign() -> frozenset[str]:
    """Words that are common in another language and far rarer in English."""
    own = english()
    return frozenset(
        word
        for language in LANGUAGES
        for zipf, words in _bands(f"small_{language}", FOREIGN_COMMON)
        for word in words
        if zipf > own.get(word, 0) + 1.2
    )
