"""Which language some texts are in, and the words that are ordinary there."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import product, takewhile

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

from hedgerow.umps import lexicon

NAMES = {
    "en": "English", "de": "German", "fr": "French", "es": "Spanish", "it": "Italian", "pt": "Portuguese",
    "nl": "Dutch", "sv": "Swedish", "da": "Danish", "nb": "Norwegian", "fi": "Finnish", "cs": "Czech",
    "hu": "Hungarian", "ro": "Romanian", "sh": "Serbo-Croatian", "pl": "Polish", "tr": "Turkish",
    "id": "Indonesian", "ca": "Catalan", "vi": "Vietnamese", "fil": "Filipino", "ru": "Russian",
    "uk": "Ukrainian", "bg": "Bulgarian", "ar": "Arabic", "fa": "Persian", "he": "Hebrew", "hi": "Hindi",
    "bn": "Bengali", "ta": "Tamil", "ur": "Urdu", "ko": "Korean", "ja": "Japanese", "zh": "Chinese",
    "el": "Greek",
}  # fmt: skip
COMMONEST = 5.0  # on the Zipf scale: about a thousand words of each language
LEAST_SHARE = 0.25  # of a file's words that must be among them
SAMPLE = 500  # texts
# Scripts without spaces are counted by the character. Indic vowel signs are no letters to `\w`.
WORD = re.compile(r"[\u3040-\u9fff]|(?:[^\W\d_\u3040-\u9fff]|[\u0900-\u0bff])+")


@cache
def commonest_words(language: str) -> frozenset[str]:
    """Those that make up most of any text."""
    return frozenset(word for _, band in lexicon.bands(f"small_{language}", COMMONEST) for word in band)


@cache
def _by_length(language: str) -> dict[int, tuple[list[str], list[float]]]:
    """For each length, the commonest words within a letter of it, and their uses in a billion words."""
    table: dict[int, tuple[list[str], list[float]]] = {}
    for zipf, band in lexicon.bands(f"small_{language}", COMMONEST):
        for word, step in product(band, (-1, 0, 1)):
            words, uses = table.setdefault(len(word) + step, ([], []))
            words.append(word)
            uses.append(10**zipf)
    return table


def slip_rate(letters: str, language: str) -> float:
    """About how many of a billion mistyped words come out as these letters."""
    words, uses = _by_length(language).get(len(letters), ([], []))
    rate = 0.0
    for word, edits, place in extract(letters, words, scorer=OSA.distance, score_cutoff=1, limit=None):
        # A letter is dropped or swapped in one way, but added or mistaken in one for each of the alphabet.
        is_likely = len(word) > len(letters) or sorted(word) == sorted(letters)
        rate += edits * uses[place] / len(word) / (1 if is_likely else 26)
    return rate


def language_of(texts: Sequence[str]) -> str | None:
    """The code of the language that most of their words are in, if that is plain."""
    sample = " ".join(text[:1000] for text in texts[:: max(1, len(texts) // SAMPLE)])
    counts = Counter(WORD.findall(sample.casefold()))
    known = {
        language: sum(counts[word] for word in counts.keys() & commonest_words(language))
        for language in NAMES
    }
    best = max(known, key=known.__getitem__)
    return best if known[best] > LEAST_SHARE * counts.total() else None


@cache
def ordinary_words(language: str | None) -> frozenset[str]:
    """Lower-case words that a reader takes as meant, contractions included."""
    if language not in (None, "en"):
        return frozenset(word for _, band in lexicon.bands(f"small_{language}") for word in band)
    spelt, used = (
        lexicon.dictionary(),
        takewhile(lambda item: item[1] >= lexicon.TARGET, lexicon.english().items()),
    )
    return frozenset(
        word
        for word, zipf in used
        if (word in spelt and len(word) > 3) or (zipf >= lexicon.COMMON and not lexicon.TRIPLE.search(word))
    )
