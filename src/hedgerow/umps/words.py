"""Deciding whether one word is a disguise, and of what."""

import re
from collections.abc import Iterator

from hedgerow.umps import lexicon, readings
from hedgerow.umps.characters import WILDCARD, fold, is_tampered
from hedgerow.umps.readings import Reading

LONGEST = 60  # longer strings are left alone, which keeps the time linear
NAME_BONUS, CODE_BONUS, ACCENT_BONUS, DICTIONARY_BONUS = 0.8, 4.0, 2.0, 1.0
SUSPICION = 1.6  # how much less a doubtful word is believed in a text that is full of disguises
QUANTITY = re.compile(
    r"(?:[A-Z]{0,3}[$+€£])?\d+(?:(?<=1)st|(?<=2)nd|(?<=3)rd|th|s|[kmgt]b?|bn?|[ap]m?|[ckm]m|kg|ft|in|lbs?"
    r"|oz|mph|mins?|hrs?|yrs?|mil|ers|ish|[a-z])?|\d+[xv*+]\d+|[a-z]{1,2}\d{3,}[a-z]?|\d{3,}[a-z]+",
    re.IGNORECASE,
)
ALTERNATING_CASE = re.compile("[a-z][A-Z]+[a-z]+[A-Z]|^[a-z][A-Z]{2}")
OVERLONG_RUN = re.compile(r"(.)\1{3,}")


def _as_written(word: str, folded: str) -> float:
    """The score of leaving the word alone. An unknown string is less likely the longer it is."""
    lower = word.lower()
    score = lexicon.english().get(lower, min(1.0, 4.4 - 0.6 * len(folded)))
    if lower in lexicon.dictionary() and len(lower) > 3:
        score = lexicon.TARGET + DICTIONARY_BONUS
    if not folded.isalpha():
        model_number = re.fullmatch(r"[A-Z]{1,2}\d[\dA-Z]?\d*", word) is not None and len(word) < 4
        return score + CODE_BONUS * model_number
    if not word.isascii():
        return score + ACCENT_BONUS * (lower in lexicon.english())  # café, José
    if lexicon.TRIPLE.search(lower):
        return score
    if word[0].isupper() and not word.isupper():
        return max(score, 0.5) + NAME_BONUS
    return score


def _readings(folded: str, to_beat: float, plain: bool) -> Iterator[Reading]:
    if folded.isalpha():
        yield from readings.unstretched(folded)
        if not plain and is_word(folded):  # its look-alikes are the whole disguise
            return
        if len(folded) > 2 and not lexicon.TRIPLE.search(folded):
            yield from readings.mistyped(folded, to_beat if plain else to_beat + 1)
        if len(folded) > 5 and to_beat < 1.5:
            yield from readings.separated(folded)
        return
    spellings = readings.unleeted(folded)
    if not spellings[0].isalpha():
        yield from (r for spelling in spellings[:4] for r in readings.unmasked(spelling, readings.MASK))
    elif spelled := [r for spelling in spellings for r in readings.unstretched(spelling)]:
        yield from spelled
    elif len(folded) > 6:
        yield from readings.separated(spellings[0])
    if folded[0].isalpha() and len(folded) > 3 and sum(not sign.isalpha() for sign in folded) == 1:
        yield from readings.unmasked(folded, readings.STRAY_SIGN + 1)
    if WILDCARD in folded[1:-1]:
        for reading in readings.unstretched(folded.replace(WILDCARD, "")):
            yield Reading(reading.score - readings.STRAY_SIGN, reading.word)


def in_case_of(written: str, word: str) -> str:
    letters = "".join(filter(str.isalpha, written))
    if len(letters) > 1 and letters.isupper():
        return word.upper()
    return word.capitalize() if written[0].isupper() else word


def is_word(word: str) -> bool:
    """Whether it is spelled as in the dictionary, or is common enough to be taken as meant."""
    lower = word.lower()
    if lower in lexicon.dictionary():
        return len(lower) > 3 or lexicon.english().get(lower, 0) >= lexicon.COMMON - 0.3
    common = lexicon.english().get(lower, 0) >= lexicon.COMMON
    return common and lower.isalpha() and not lexicon.TRIPLE.search(lower)


def is_common(word: str) -> bool:
    """Whether it is a word, and not so rare that a slip would explain it better."""
    return is_word(word) and lexicon.english().get(word.lower(), 0) >= lexicon.TARGET


def is_doubtful(word: str) -> bool:
    """Whether a lower-case word could well be a slip or half of a word, though people do write it."""
    zipf = lexicon.english().get(word, 0)
    if len(word) < 4:
        return zipf < (5.7, 5.4, 4.0)[len(word) - 1] or (len(word) == 1 and word not in "aiu")
    return zipf < (lexicon.TARGET if word in lexicon.dictionary() else lexicon.COMMON + 0.5)


def restore(word: str, suspicious: bool = False) -> Reading:
    """The likeliest reading of a word, which is usually the word itself."""
    suspicious = suspicious and word.islower() and word.isalpha() and is_doubtful(word)
    if is_common(word) and not suspicious:
        plain = word.lower() if ALTERNATING_CASE.search(word) else word
        return Reading(lexicon.targets().get(word.lower(), lexicon.COMMON), plain)
    folded = OVERLONG_RUN.sub(lambda run: run[0][:3] if run[1].isalpha() else run[0], fold(word))
    if not 1 < len(folded) <= LONGEST or QUANTITY.fullmatch(word) or not any(map(str.isalpha, folded)):
        return Reading(lexicon.COMMON, word)
    # Letters of another script count as a disguise only if most of them look like Latin ones.
    if not word.isascii() and 3 * (folded.count(WILDCARD) - word.count(WILDCARD)) > len(folded):
        return Reading(lexicon.COMMON, word)
    keep = _as_written(word, folded)
    if is_tampered(word) and folded.isalpha():
        word, keep = folded, _as_written(folded, folded) + 3 * is_word(folded)
    keep -= SUSPICION * suspicious
    if len(set(folded.lower())) == 1 or (len(folded) < 3 and not folded.isalpha()):
        return Reading(keep, word)
    # A properly spelled word, however rare, gives way only to one with fewer doubled letters.
    spelled = is_word(word) and not suspicious
    found = (
        readings.unstretched(folded.lower()) if spelled else _readings(folded.lower(), keep, word.isascii())
    )
    others = (reading for reading in found if reading.word != word.lower())
    best = max(others, default=Reading(keep, word))
    if best.score <= keep:
        return Reading(keep, word)
    return Reading(best.score, in_case_of(folded, best.word))
