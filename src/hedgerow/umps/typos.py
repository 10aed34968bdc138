"""Telling a misspelled word from a name, an abbreviation, slang or a new coinage."""

import re

from hedgerow.umps import lexicon, readings
from hedgerow.umps.readings import DOUBLE, DROP, SIMILAR, SWAP, VOWEL, Slip

PREFIX = re.compile("anti|de|dis|hyper|mega|mini|mis|non|over|post|pre|pro|re|semi|sub|super|ultra|un|under")
NO_VOWEL = re.compile("[^aeiou]{4}|[^aeiou]+ing$")
SPOKEN = re.compile("(?:in|as?)$")
SUFFIXES = "s es ed d er ers r rs y ey ly ie ies ier iest in ing ings ish ism ist ness less able ful".split()
ANY_SUFFIX = tuple(SUFFIXES)
CAUTION, CLEAR_LEAD, FIRST_LETTER, NAME, DERIVED = 0.3, 0.2, 0.3, 0.8, 0.5
CLIPPED = {"fck": "fuck", "fuc": "fuck", "fuk": "fuck", "sht": "shit", "dck": "dick"}
UNDOUBLED = {word[:3]: word for word in lexicon.ABUSIVE if len(word) == 4 and word[2] == word[3]}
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


def is_respelled(lower: str, word: str) -> bool:
    """Whether it is a negative word as people respell those: letters doubled or swapped, a vowel left out."""
    if word not in lexicon.negative() or lexicon.in_other_languages(lower) > 5:
        return False
    return lower in CLIPPED or any(s.word == word and s.cost <= SWAP for s in readings.mistyped(lower))


def _as_written(written: str, slip: Slip) -> float:
    """The score to beat: how likely the string is to be meant, as a name, slang or a coinage."""
    lower, charged = written.lower(), slip.word in lexicon.charged()
    zipf = lexicon.english().get(lower, 0)
    score = zipf + CAUTION * (not charged) if zipf else min(1.2, 4.0 - 0.7 * len(lower))
    if written.istitle():
        score += NAME * (not charged) + NAME * (slip.cost > SWAP)
    if not (slip.cost <= SWAP and (charged or not zipf)) and is_derived(lower):
        score = max(score, 1) + DERIVED
    return score


def _plausible(written: str, slip: Slip) -> bool:
    """Whether a word of this shape can be told from a name or an abbreviation with this kind of typo."""
    lower, word, english = written.lower(), slip.word, lexicon.english()
    zipf, light, charged = english.get(lower, 0), slip.cost <= SWAP, word in lexicon.charged()
    if len(word) < 4:
        return (
            len(word) == 3
            and slip.cost == DOUBLE
            and not written.istitle()
            and (charged or (zipf < SLANG and english[word] > 5))
        )
    if _is_spoken(lower):
        return False
    if not zipf:
        if not written.islower() and slip.cost > DROP and not slip.place and not charged:  # a brand's initial
            return False
        return len(lower) > 4 or light or charged or (slip.cost == DROP and written.islower())
    if slip.cost == DOUBLE and charged:
        return zipf < SLANG + 0.3 or word in lexicon.ABUSIVE
    if word in lexicon.ABUSIVE and light:
        return len(lower) > 4 or zipf < SLANG or (slip.cost == SWAP and written.islower())
    if not written.islower():
        return zipf < SLANG + 0.5 and light and len(lower) > (4 if charged and written.isupper() else 6)
    if len(lower) == 4 and zipf >= SLANG:
        return slip.cost == SWAP and english[word] > 5.9
    if slip.cost == VOWEL and not charged and NO_VOWEL.match(lower):  # txting
        return False
    if slip.cost > DROP:  # a string that others have written too is seldom a random slip
        rare = zipf < (SLANG if word in lexicon.ABUSIVE or slip.cost == SIMILAR else 1.5)
        return rare and slip.place > 0 and len(word) > 4
    return charged or word in lexicon.dictionary()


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
        if lexicon.english().get(swapped, 0) > 6.9:
            return swapped
    return CLIPPED.get(word) or UNDOUBLED.get(word)


def correct(written: str) -> str | None:
    """The word that was meant, where one reading leads clearly."""
    lower, english, targets = written.lower(), lexicon.english(), lexicon.targets()
    if len(lower) < 4:
        return _of_three_letters(lower) if len(lower) == 3 and written.islower() else UNDOUBLED.get(lower)
    if lower in WITHOUT_VOWELS and english.get(lower, 0) < SLANG and written.islower():
        return WITHOUT_VOWELS[lower]
    if english.get(lower, 0) > SLANG + 0.5 and not written.islower() and not readings.RUN.search(lower):
        return None  # a well-known name or acronym
    slips = [slip for slip in readings.mistyped(lower) if len(slip.word) > 3 or targets[slip.word] > 4.3]
    if not slips:
        return None
    long = 0.3 * min(max(len(lower) - 5, 0), 3)  # a long string is hardly ever near a word by chance
    costs = {slip.word: slip.cost + FIRST_LETTER * (slip.place == 0) - long for slip in slips}
    best = max(slips, key=lambda slip: (targets[slip.word] - costs[slip.word], slip.word))
    likelier = targets[best.word] - costs[best.word] > _as_written(written, best)
    return best.word if likelier and _plausible(written, best) and not _has_rival(best, costs) else None
