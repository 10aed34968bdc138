"""Deciding whether one word is a disguise, and of what. In doubt, it stays as written."""

import re
import unicodedata
from functools import lru_cache

from hedgerow.umps import lexicon, masks, profanity, readings, typos
from hedgerow.umps.characters import MARKS, UNLIKE, fold
from hedgerow.umps.readings import LONGEST_WORD
from hedgerow.umps.symbols import REGIONAL_INDICATOR

QUANTITY = re.compile(
    r"(?:[A-Z]{0,3}[$+€£])?\d++(?:st|nd|rd|th|s|[kmgt]b?|bn?|[ap]m?|[ckm]m|kg|ft|in|lbs?"
    r"|oz|mph|mins?|hrs?|yrs?|mil|ers|ish|[a-z])?|\d++[xv*+]\d+|[a-z]{1,2}\d{3,}[a-z]?|\d{3,}+[a-z]+",
    re.IGNORECASE,
)
MODEL_NUMBER = re.compile(
    r"[A-Za-z]{1,2}\d{2,}|[A-Z]{1,2}\d|[A-Z]\d\d[A-Za-z]?(?<!00.)|[A-Z]\d[A-Za-z]?\d?|[A-Z]\d\d[A-Z]\d"
)
NUMERONYM = re.compile(r"[a-z][12]\d[a-z]")
ALTERNATING_CASE = re.compile("[a-z][A-Z]+[a-z]+[A-Z]")
SIGN = re.compile("[^a-z]")
GRAWLIX = re.compile(r"(?<![@$!])[@$!]*+[*#%&][*#%&@$!]*+")
ACCENTED = re.compile(f"[a-zA-Z\xc0-\u024f\u1e00-\u1eff{MARKS}]+")
LATIN, NOT_ASCII = re.compile("[a-zA-Z]"), re.compile("[^ -~]")
MARK = re.compile(f"[{MARKS}]")
STRUCK = re.compile("[\u0332-\u0338]|[\u0300-\u036f]{3}")
GREEK_OR_CYRILLIC = re.compile(f"[\u0370-\u052f\u1f00-\u1fff{MARKS}]+")
MIXED_SCRIPTS = re.compile("[a-z][\u0391-\u03c9\u0400-\u052f]|[\u0391-\u03c9\u0400-\u052f][a-z]{2}")
FLAGS = re.compile(f"(?:[{REGIONAL_INDICATOR}]{{2}})+")


def in_case_of(written: str, word: str) -> str:
    """A lower-case word in capitals, or with a capital, where `written` is."""
    if written.isupper() and sum(map(str.isalpha, written)) > 1:
        return word.upper()
    return word.capitalize() if written[0].isupper() else word


def is_word(word: str) -> bool:
    """Whether it is spelled as in the dictionary, or is common enough to be taken as meant."""
    lower = word.lower()
    if lower in lexicon.dictionary():
        return len(lower) > 3 or lexicon.english().get(lower, 0) >= lexicon.COMMON - 0.3
    common = lexicon.english().get(lower, 0) >= lexicon.COMMON
    return (common and lower.isalpha() and not lexicon.TRIPLE.search(lower)) or lower in lexicon.ABUSIVE


def is_common(word: str) -> bool:
    """Whether it is a word, and not a rare one."""
    return is_word(word) and lexicon.english().get(word.lower(), 0) >= lexicon.TARGET


def _holds_abuse(phrase: str) -> bool:
    """Whether one of its words is abusive, and too long to have turned up by chance."""
    return any(len(word) > 4 and word in lexicon.ABUSIVE for word in phrase.split())


def _run_together(word: str) -> str | None:
    """Words with no spaces, if one is abusive, or they read as a phrase and not as a compound."""
    lower, english = word.lower(), lexicon.english()
    if len(lower) < 6 or not (reading := readings.separated(lower)):
        return None
    parts = reading.word.split()
    if len(parts) < 2 or reading.score < 5.5 - 0.75 * len(lower) or typos.is_derived(lower):
        return None
    if any(english.get(part, 0) < (4.3 if len(part) < 5 else 3.6) for part in set(parts) - lexicon.charged()):
        return None
    longest_abuse = max(map(len, lexicon.ABUSIVE.intersection(parts)), default=0)
    if longest_abuse > 3 or (longest_abuse and len(parts) == 2):
        return reading.word
    if longest_abuse:  # three letters turn up by chance: `indieflick`
        return None
    function_words = [part for part in parts if len(part) > 1 and english.get(part, 0) > 6.2]
    if len(parts) == 2:
        phrase = len(lower) > 6 and function_words == parts[:1] and len(parts[1]) > 3
    else:
        phrase = len(lower) > LONGEST_WORD or (
            bool(function_words) and not lexicon.charged().isdisjoint(parts)
        )
    return reading.word if phrase and (word.islower() or word.isupper()) else None


def _stretched(word: str) -> str | None:
    lower, english = word.lower(), lexicon.english()
    reading = readings.unstretched(lower)
    if not reading or reading.score <= english.get(lower, 0) or len(set(lower)) == 1:
        return None
    if reading.word in lexicon.charged():
        return reading.word
    if (word.isupper() and len(word) < 6) or (len(reading.word) < 3 and english[reading.word] < 4):
        return None
    return reading.word


def _misspelled(word: str) -> str | None:
    if found := typos.correct(word):
        return found
    lower = word.lower()
    if len(readings.REPEATED.findall(lower)) < 2 or lower in lexicon.english():
        return None
    reading = readings.unstretched(lower)  # several letters doubled
    if reading and reading.word in lexicon.negative() and len(lower) > len(reading.word) + 1:
        return reading.word
    return None


def _letters(word: str) -> str | None:
    """A word of ASCII letters: stretched, misspelled or run together."""
    lower = word.lower()
    if is_word(lower):
        return lower if ALTERNATING_CASE.search(word) else None
    if (
        "I" in word
        and not word.isupper()
        and (swapped := word.replace("I", "l").lower()) in lexicon.charged()
    ):
        return swapped
    if lexicon.TRIPLE.search(lower):
        found = _stretched(word)
    else:
        found = _misspelled(word) if len(lower) <= LONGEST_WORD else None
    zipf = lexicon.english().get(lower, 0)
    if (found and (zipf or found in lexicon.charged())) or zipf >= 2.5 or not (joined := _run_together(word)):
        return found
    parts = joined.split()
    if found:  # `sokill` is no slip for `skill`
        phrase = len(parts) == 2 and lexicon.english().get(parts[0], 0) > 6.2
        return joined if phrase and parts[1] in lexicon.charged() else found
    phrase = lexicon.english().get(parts[0], 0) > 6.2 and parts[-1] in lexicon.ABUSIVE
    return joined if not zipf or phrase or (_holds_abuse(joined) and zipf < 1.5) else None


def _is_code(word: str, reading: str) -> bool:
    """Whether a word with digits or signs is likelier a name, such as `top5` or `a11y`, than `reading`."""
    lower, zipf, charged = word.lower(), lexicon.english().get(reading, 0), reading in lexicon.charged()
    stem = lower.strip("0123456789")
    if reading in lexicon.ABUSIVE:
        return False
    if lower[0] in "24" and len(stem) > 3 and is_common(stem):  # 4ward
        return True
    if reading in lexicon.negative():
        return False
    if not lower.isalnum():
        return len(lower) < 4 and not charged and zipf < 5.5
    if NUMERONYM.fullmatch(lower) or 2 * sum(map(str.isalpha, lower)) < len(lower) or reading == stem + "s":
        return True
    if stem.isalpha():
        return not charged and (zipf < 6.5 if len(stem) < 3 else is_common(stem))
    return len(lower) < 5 and not charged and (word.isupper() or zipf < 4)


def _masked(lower: str) -> str | None:
    """A word with stars or a comic strip's swearing, and perhaps leetspeak in the rest."""
    mask = GRAWLIX.sub(lambda run: "*" * len(run[0]), lower)
    shown = mask.strip("*")
    if not any(map(str.isalpha, shown)):
        return None
    # One star beside a word marks a footnote or a correction.
    common = lexicon.english().get(shown, 0) > 3.8
    if "*" not in shown and common and len(mask) - len(shown) < 2 + (len(shown) > 3):
        return None
    if "*" not in lower:
        return masks.fill_rude(mask.translate(readings.USUAL_LEET))
    if "*" not in shown and (is_word(shown) or lexicon.english().get(shown, 0) >= lexicon.TARGET):
        return masks.fill_rude(mask)
    return masks.fill(mask.translate(readings.USUAL_LEET))


def _stray_sign(lower: str) -> str | None:
    """An insult with one sign put into it, or in place of a letter that it does not look like."""
    if len(lower) < 4 or len(signs := SIGN.findall(lower)) != 1 or not lower[0].isalpha():
        return None
    if lower[-1].isalpha() and len(bare := lower.replace(signs[0], "")) > 3 and bare in lexicon.negative():
        return bare
    if lower[-1].isalpha() or (
        len(lower) > 4 and lower[-1].isdigit() and lower[:-1] not in lexicon.familiar()
    ):
        word = masks.fill_rude(lower.replace(signs[0], "*"))
        return word if word and (len(word) > 4 or word in profanity.CUSTOMARY) else None
    return None


def _leetspeak(lower: str, spellings: list[str]) -> str | None:
    targets = lexicon.targets()
    if exact := targets.keys() & spellings:
        return max(exact, key=lambda word: (targets[word], word))
    if len(lower) < 5:
        return None
    if len(lower) > 5 and spellings[0] in lexicon.dictionary():
        return spellings[0]
    best = max(
        filter(None, map(readings.unstretched, filter(readings.RUN.search, spellings[:2]))), default=None
    )
    return (
        best.word
        if best and (best.word in lexicon.charged() or lexicon.TRIPLE.search(spellings[0]))
        else None
    )


def _leetspeak_and_more(lower: str, spelled: str) -> str | None:
    """Abuse in leetspeak that is also misspelled or run together."""
    if len(lower) < 5 or not spelled.isalpha() or lower.strip("0123456789@$+!|").isalpha():
        return None
    typo = typos.correct(spelled) if len(lower) <= LONGEST_WORD else None
    if typo and _holds_abuse(typo):
        return typo
    joined = _run_together(spelled)
    if not joined or not _holds_abuse(joined):
        return None
    punctuation = ("!" in lower and " i " in joined) or ("@" in lower and " a " in joined)
    return None if punctuation else joined


def _signs(word: str) -> str | None:
    """A word with digits or signs among its ASCII letters."""
    lower = word.lower()
    if len(lower) < 3 or QUANTITY.fullmatch(word) or MODEL_NUMBER.fullmatch(word):
        return None
    if GRAWLIX.search(lower):
        found = _masked(lower) if len(lower) <= LONGEST_WORD else None
    elif found := _leetspeak(lower, spellings := readings.unleeted(lower)):
        found = None if _is_code(word, found) else found
    else:
        found = _stray_sign(lower) or _leetspeak_and_more(lower, spellings[0])
    return found


def _ascii(word: str) -> str | None:
    return _letters(word) if word.isalpha() else _signs(word)


def _accented(word: str, folded: str) -> str | None:
    """Latin letters with accents, which are a disguise only on a word worth hiding or in heaps."""
    lower, composed = folded.lower(), unicodedata.normalize("NFC", word)
    accents = sum(not letter.isascii() for letter in composed)
    if lower not in lexicon.targets() or lexicon.is_foreign(composed):
        return None
    if lower in profanity.CUSTOMARY or accents > 2 or MARK.search(composed):  # no alphabet has that letter
        return lower
    listed = word.istitle() or composed.lower() in lexicon.english()
    if listed or len(lower) < 4 or lower not in lexicon.negative():
        return None
    return lower if lower in lexicon.ABUSIVE or not lexicon.is_in_another_language(composed.lower()) else None


def _styled(word: str, folded: str) -> str | None:
    """Letters that are struck through, drawn from a symbol alphabet, or borrowed from other scripts."""
    tampered = bool(STRUCK.search(word) or (MIXED_SCRIPTS.search(word) and len(word) > 3))
    tampered |= min(word) > "\u1d00" and len(word) > 2 and unicodedata.category(word[0]) != "Lo"
    lower = folded.lower()
    if tampered and folded.isalpha():
        return _letters(folded) or lower
    if folded.isalpha() and is_word(lower):
        return lower if len(lower) > 2 or lexicon.english().get(lower, 0) > 6 else None
    return _ascii(folded) if len(LATIN.findall(word)) > 1 or tampered else None


def _look_alikes(word: str) -> str | None:
    """A word with characters outside ASCII."""
    folded = fold(word)
    lower = folded.lower()
    if len(word) > 3 and len(odd := NOT_ASCII.findall(word)) == 1:
        if UNLIKE in folded:
            return _stray_sign(lower)
        if odd[0] in "€£¢" and (found := masks.fill_rude(word.lower().replace(odd[0], "*"))):
            return found
    if UNLIKE in folded or len(folded) < 2 or not LATIN.search(folded) or QUANTITY.fullmatch(word):
        return None
    if GREEK_OR_CYRILLIC.fullmatch(word):
        return lower if lower in (lexicon.negative() if len(lower) > 3 else lexicon.ABUSIVE) else None
    if FLAGS.fullmatch(word):
        return lower if lower in lexicon.ABUSIVE else None
    if ACCENTED.fullmatch(word) and not STRUCK.search(word):
        return _accented(word, folded)
    return _styled(word, folded)


def _restore(word: str) -> str:
    found = _ascii(word) if word.isascii() else _look_alikes(word)
    if not found:
        return word
    if word.isalpha() and lexicon.is_foreign(word) and not typos.is_respelled(word.lower(), found):
        return word
    if GREEK_OR_CYRILLIC.fullmatch(word) and lexicon.is_in_another_language(word.lower()):
        return word
    return in_case_of("l" + word[1:] if word[0] == "I" and found[0] == "l" else fold(word), found)


def may_be_foreign(written: str, restored: str, among_foreign: bool) -> bool:
    """Whether a repaired string of letters, with no English beside it, may as well be a foreign word."""
    lower, word = written.lower(), restored.lower()
    if lower in typos.CLIPPED:
        return False
    if not among_foreign:
        return not typos.is_respelled(lower, word) and lexicon.is_in_another_language(lower)
    if lexicon.is_in_another_language(lower):
        return True
    if word in lexicon.charged() or _holds_abuse(word):
        return False
    return lexicon.english().get(word, 0) < 4 or lexicon.is_foreign_form(lower)


_remembered = lru_cache(maxsize=50_000)(_restore)


def restore(word: str) -> str:
    """What a word stands for, which is usually the word itself."""
    return _remembered(word) if len(word) <= 2 * LONGEST_WORD else _restore(word)
