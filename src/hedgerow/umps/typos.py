"""Telling a misspelled word from a name, an abbreviation, slang or a new coinage."""

import re

from hedgerow.umps import lexicon, readings
from hedgerow.umps.readings import ADD, DOUBLE, DROP, SIMILAR, SWAP, VOWEL, Slip

PREFIX = re.compile("anti|de|dis|hyper|mega|mini|mis|non|over|post|pre|pro|re|semi|sub|super|ultra|un|under")
NO_VOWEL = re.compile("[^aeiou]{4}|[^aeiou]+ing$")
SPOKEN = re.compile("(?:in|as?)$")
SUFFIXES = "s es ed d er ers r rs y ey ly ie ies ier iest in ing ings ish ism ist ness less able ful".split()
ANY_SUFFIX = tuple(SUFFIXES)
CAUTION, CLEAR_LEAD, FIRST_LETTER, NAME = 0.6, 0.5, 0.6, 0.8
CLIPPED = {"fck": "fuck", "fuc": "fuck", "fuk": "fuck", "sht": "shit", "dck": "dick"}
WITHOUT_VOWELS = {
    word[0] + re.sub("[aeiou]", "", word[1:]): word
    for word in sorted(lexicon.ABUSIVE, reverse=True)
    if len(word) > 5
}
SLANG = 2.0  # a short string that is written this often is meant


def is_derived(word: str) -> bool:
    """Whether it is a known word with an ordinary prefix or suffix, such as `smashups`."""
    english, spelled = lexicon.english(), lexicon.dictionary()
    if (prefix := PREFIX.match(word)) and len(rest := word[prefix.end() :]) > 4 and rest in spelled:
        return True
    if not word.endswith(ANY_SUFFIX):
        return False
    for suffix in filter(word.endswith, SUFFIXES):
        stem = word[: -len(suffix)]
        if (
            len(stem) < 4
            or (stem[-1] == suffix[0] and suffix != "ly")
            or (suffix in ("d", "r", "rs") and stem[-1] != "e")
        ):
            continue
        if stem in spelled or english.get(stem, 0) >= 2.4 or (suffix[0] == "i" and stem + "e" in spelled):
            return True
    return False


def _is_spoken(word: str) -> bool:
    """Whether it is a word spelled as it is said, such as `tryin` or `playas`."""
    written = SPOKEN.sub(lambda ending: "ing" if ending[0] == "in" else "er" + ending[0][1:], word)
    return written != word and len(word) > 4 and lexicon.english().get(written, 0) >= SLANG


def _in_a_name(written: str, slip: Slip, known: bool) -> bool:
    """Whether a capitalised word is more likely to have this typo than to be a name or an acronym."""
    light, length = slip.cost <= SWAP, len(written)
    if slip.word in lexicon.ABUSIVE and light:
        return length > 4 or slip.cost == DOUBLE
    if slip.word not in lexicon.charged():
        gap = lexicon.english()[slip.word] - lexicon.english().get(written.lower(), 0)
        return light and (length > 6 and gap > 3 if known else length > 5)
    if known:
        shouted = written.isupper() and light and slip.word in lexicon.negative()
        return slip.cost <= SIMILAR and length > (4 if shouted else 6)
    return length > 4 and (light or slip.place > 0)


def _plausible(written: str, slip: Slip) -> bool:
    """Whether this kind of typo explains the word better than its being meant."""
    lower, word, english = written.lower(), slip.word, lexicon.english()
    zipf, light, charged = english.get(lower, 0), slip.cost <= SWAP, word in lexicon.charged()
    if len(word) < 3 or (len(word) == 3 and not (charged and slip.cost == DOUBLE)):
        return False
    if _is_spoken(lower):
        return False
    if not (light and (charged or not zipf or slip.cost < VOWEL)) and is_derived(lower):
        return False
    if slip.cost == ADD and slip.place == 0 and lower[0] in "aeiu":  # a word of its own, or a brand's prefix
        return False
    if not written.islower():
        return (zipf < SLANG + 0.5 or word in lexicon.ABUSIVE) and _in_a_name(written, slip, zipf > 0)
    if not zipf:
        return len(lower) > 4 or light or word in lexicon.ABUSIVE
    if len(lower) == 4 and zipf >= SLANG:
        return (slip.cost == DOUBLE and charged) or (
            slip.cost == SWAP and (word in lexicon.ABUSIVE or english[word] > 5.9)
        )
    if word in lexicon.ABUSIVE:
        return light or (len(word) > 4 and slip.place > 0 and zipf < SLANG)
    if slip.cost == VOWEL and (NO_VOWEL.match(lower) or (zipf >= SLANG and len(lower) < 7)):  # txting
        return False
    if not charged and (english[word] < zipf + 1.5 or word not in lexicon.dictionary()):
        return False
    if slip.cost == DROP and zipf < SLANG and english[word] > zipf + 3.5:
        return True
    return light or (slip.cost == SIMILAR and len(lower) > 6)


def _has_rival(best: Slip, costs: dict[str, float]) -> bool:
    """Whether another word explains the spelling about as well."""
    english, targets = lexicon.english(), lexicon.targets()
    others = costs.keys() - {best.word}
    if best.word in lexicon.ABUSIVE:
        # Abuse is likelier to be disguised, but that alone must not make an insult of a slip.
        to_beat = english.get(best.word, 0) - costs[best.word]
        return any(
            english[word] - costs[word] > to_beat
            or (costs[word] < costs[best.word] - 1 and english[word] > 3.3)
            for word in others - lexicon.ABUSIVE
        )
    to_beat = targets[best.word] - costs[best.word] - CLEAR_LEAD
    return any(
        targets[word] - costs[word] > to_beat or (word in lexicon.PROFANE and costs[word] <= costs[best.word])
        for word in others
    )


def _of_three_letters(word: str) -> str | None:
    """Nearly any three letters abbreviate something, so only the very commonest words are guessed."""
    for swapped in (word[1] + word[0] + word[2], word[0] + word[2] + word[1]):
        if lexicon.english().get(swapped, 0) > 6.9 and word not in lexicon.foreign():
            return swapped
    return CLIPPED.get(word)


def correct(written: str) -> tuple[str, bool] | None:
    """The word that was meant, and whether that is so sure that no other language need be ruled out."""
    lower, english, targets = written.lower(), lexicon.english(), lexicon.targets()
    if len(lower) < 4:
        word = _of_three_letters(lower) if len(lower) == 3 and written.islower() else None
        return (word, True) if word else None
    if lower in WITHOUT_VOWELS and english.get(lower, 0) < SLANG and written.islower():
        return WITHOUT_VOWELS[lower], True
    if not (slips := list(readings.mistyped(lower))):
        return None
    long = 0.3 * min(max(len(lower) - 5, 0), 3)  # a long string is hardly ever near a word by chance
    costs = {slip.word: slip.cost + FIRST_LETTER * (slip.place == 0) - long for slip in slips}
    best = max(slips, key=lambda slip: (targets[slip.word] - costs[slip.word], slip.word))
    charged = best.word in lexicon.charged()
    keep = english[lower] + CAUTION * (not charged) if lower in english else min(1.4, 4.4 - 0.6 * len(lower))
    keep += NAME * (written.istitle() and not charged)
    if (
        targets[best.word] - costs[best.word] <= keep
        or not _plausible(written, best)
        or _has_rival(best, costs)
    ):
        return None
    # The same word in another language mostly differs in its ending, a vowel or a doubled letter.
    inside = best.place < len(lower) - 2 and best.cost in (SWAP, VOWEL)
    if best.word in lexicon.ABUSIVE:
        return best.word, best.cost == SWAP or (
            len(best.word) > 4 and (best.cost < SWAP or lower[-1] not in "aeiou")
        )
    return best.word, len(best.word) > 4 and inside and charged
