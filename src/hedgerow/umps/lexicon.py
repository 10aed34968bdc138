"""How common a word is, on the Zipf scale: log10 of its uses in a billion words."""

import gzip
import io
import re
from array import array
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import chain, takewhile
from operator import itemgetter
from pathlib import Path

import msgpack

from hedgerow.umps import profanity

COMMON = 3.0  # a word this common is taken as meant
FAMILIAR = 3.3
TARGET = 2.0  # a rarer word is restored only where the disguise leaves no doubt
LANGUAGES = "de fr es it pt nl sv da nb fi cs hu ro sh pl tr id ca vi fil ru el uk bg".split()
LONG = 8  # letters
FOREIGN_COMMON = 4.0
ENDINGS = ("", "a", "e", "o", "en")
FUNCTION_WORD, CHARGED_BONUS = 5.0, 1.3
MOST_CHARGED = 5.8  # or an honest slip such as "hte" would be read as abuse
PROFANE = frozenset(profanity.PROFANITY)
ABUSIVE = PROFANE | frozenset(profanity.INSULTS)
TRIPLE = re.compile(r"(.)\1\1")


def _data(package: str, name: str) -> bytes:
    """A data file of an installed package, without paying for the package's imports."""
    if (own := Path(__file__).with_name(package) / name).exists():  # the slim install has only what we read
        return own.read_bytes()
    spec = find_spec(package)
    assert spec and spec.origin, f"{package} is not installed"
    return (Path(spec.origin).parent / name).read_bytes()


def _lines(package: str, name: str) -> list[str]:
    return _data(package, name).decode("utf-8-sig").splitlines()


def bands(name: str, above: float = 0.0) -> Iterator[tuple[float, list[str]]]:
    """One of wordfreq's lists: after a header, the words of each hundredth of the Zipf scale."""
    stream = msgpack.Unpacker(io.BytesIO(gzip.decompress(_data("wordfreq", f"data/{name}.msgpack.gz"))))
    count = stream.read_array_header() - 1
    stream.skip()
    for band in range(min(count, round((9 - above) * 100))):
        yield 9 - band / 100, stream.unpack()


@cache
def english() -> dict[str, float]:
    """The frequency of every string that English text is known to hold, slang and slips included."""
    table: dict[str, float] = {}
    for zipf, words in bands("large_en"):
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
def negative() -> frozenset[str]:
    """Abuse, the names of its usual targets, and other words with a negative valence."""
    rated = (word for word, valence in valences().items() if valence < 0 and word in dictionary())
    return ABUSIVE.union(profanity.GROUPS, (word for word in rated if len(word) > 2))


@cache
def charged() -> frozenset[str]:
    """Words worth hiding from a classifier: the negative ones, and the clearly positive ones."""
    rated = (word for word, valence in valences().items() if valence >= 1.5 and word in dictionary())
    return negative().union(word for word in rated if len(word) > 2)


@cache
def targets() -> dict[str, float]:
    """The words that a disguise may stand for, each with how likely it is to be disguised.

    That goes with its frequency, except that people hide charged words more, and function words less.
    """
    spelled, frequency = dictionary(), english()
    table = {
        word: min(zipf, (FUNCTION_WORD + zipf) / 2)
        for word, zipf in takewhile(lambda item: item[1] > TARGET, frequency.items())
        if len(word) > 1 and word.isalpha() and word.isascii()
        if word in spelled or (zipf >= COMMON and not TRIPLE.search(word))
    }
    for word in (charged() & table.keys()) | ABUSIVE:
        zipf = table.get(word, TARGET)
        bonus = CHARGED_BONUS * (1 if word in negative() else 0.3)
        table[word] = max(zipf, min(zipf + bonus, MOST_CHARGED))
    return table


def likelihood(word: str) -> float | None:
    """As in `targets`, and low for any other properly spelled word."""
    return targets().get(word, TARGET - 0.3 if len(word) > 4 and word in dictionary() else None)


@cache
def familiar() -> dict[str, float]:
    """The targets likely enough to be guessed from part of their letters."""
    return {word: score for word, score in targets().items() if score >= FAMILIAR}


@cache
def prefixes() -> frozenset[str]:
    """Every beginning of a familiar word, so that a search through other letters ends at once."""
    return frozenset({word[:end] for word in familiar() for end in range(1, len(word) + 1)} | {"i", "u"})


@cache
def deletions() -> dict[str, str]:
    """For a short word less one letter, the words that give it, with spaces between (SymSpell).

    Rarer words lose only their vowels.
    """
    index: dict[str, str] = {}
    for word, score in targets().items():
        if 3 < len(word) < LONG and score > TARGET + 0.5:
            for i in range(len(word)):
                if score < FAMILIAR and (not i or word[i] not in "aeiou"):
                    continue
                key = word[:i] + word[i + 1 :]
                index[key] = f"{index[key]} {word}" if key in index else word
    return index


@cache
def halves() -> dict[str, str]:
    """The long words of each length with each first or last half, one of which a typo leaves whole."""
    index: dict[str, str] = {}
    for word, score in targets().items():
        if (length := len(word)) >= LONG and score > TARGET + 0.3:
            for key in (f"{word[: length // 2]}{length}", f"{length}{word[-(length // 2) :]}"):
                index[key] = f"{index[key]} {word}" if key in index else word
    return index


def _place_among(hashes: Sequence[int], word: str) -> int | None:
    """Where a word's hash is among these sorted ones, if it is."""
    place = bisect(hashes, hash(word)) - 1
    return place if hashes[place] == hash(word) else None


@cache
def _other_languages() -> tuple[Sequence[int], Sequence[float]]:
    """The sorted hashes of their common words, which take a tenth of the memory, and each one's frequency."""
    every = (band for language in LANGUAGES for band in bands(f"small_{language}", FOREIGN_COMMON))
    highest = {hash(word): zipf for zipf, words in sorted(every, key=itemgetter(0)) for word in words}
    hashes = array("q", sorted(highest))
    return hashes, array("d", map(highest.__getitem__, hashes))


@lru_cache(maxsize=16384)
def in_other_languages(word: str) -> float:
    """A lower-case word's highest frequency in another language."""
    hashes, zipfs = _other_languages()
    return 0 if (place := _place_among(hashes, word)) is None else zipfs[place]


def is_foreign(word: str) -> bool:
    """Whether it is a common word of another language, and far rarer in English."""
    lower = word.lower()
    return in_other_languages(lower) > english().get(lower, 0) + 1.2


@cache
def _rare_in_other_languages() -> Sequence[int]:
    """The sorted hashes of a million words, which as strings would take 100 MB.

    Text that is plainly English never loads them.
    """
    import numpy as np  # slow to import, beside `hedgerow clean`

    every = (
        band for language in LANGUAGES for zipf, band in bands(f"small_{language}") if zipf <= FOREIGN_COMMON
    )
    return np.sort(np.fromiter(map(hash, chain.from_iterable(every)), np.int64)).data


def _is_rare_in_another_language(word: str) -> bool:
    return _place_among(_rare_in_other_languages(), word) is not None


def is_in_another_language(word: str) -> bool:
    """As `is_foreign`, for a lower-case word, however rare it is in its language's list."""
    return is_foreign(word) or (english().get(word, 0) < TARGET + 0.3 and _is_rare_in_another_language(word))


def is_foreign_form(word: str) -> bool:
    """Whether a lower-case word is a foreign one with another ending, since the lists lack rare forms."""
    stems = (word[: len(word) - cut] for cut in range(min(3, len(word) - 3)))
    forms = (stem + ending for stem in stems for ending in ENDINGS)
    return any(len(form) > 4 and is_in_another_language(form) for form in forms)


def is_plainly_english(word: str) -> bool:
    """Whether a lower-case word is common in English, and less so in every other language."""
    return len(word) > 1 and english().get(word, 0) > max(in_other_languages(word) + 0.2, 4)
