"""Which language some texts are in, and the words that are ordinary there."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import takewhile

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
