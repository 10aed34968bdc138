"""Words with letters starred out. A mask says that the word is rude, so rude words are tried first."""

import re
from collections import defaultdict
from functools import cache

from hedgerow.umps import lexicon, profanity

STARS = re.compile(r"\*+")
CLEAR_LEAD = 1.5  # on the Zipf scale, over the next word that fits
RANK = {word: rank for rank, word in enumerate(profanity.PROFANITY + profanity.INSULTS)}

Index = dict[tuple[int, int, str], list[str]]


@cache
def _index(rude: bool) -> Index:
    """The words with a given length, and a given letter in a given place."""
    index = defaultdict(list)
    for word in RANK if rude else lexicon.familiar():
        for place, letter in enumerate(word):
            index[len(word), place, letter].append(word)
    return dict(index)


def _fits(mask: str, rude: bool) -> set[str]:
    index, fitting = _index(rude), None
    for place, letter in enumerate(mask):
        if letter != "*":
            having = index.get((len(mask), place, letter), [])
            if not (fitting := set(having) if fitting is None else fitting.intersection(having)):
                break
    return fitting or set()


def fill_rude(mask: str) -> str | None:
    """The obscenity or insult that a lower-case mask stands for, with one star for each letter."""
    fitting = _fits(mask, True)
    shown = len(mask) - mask.count("*")
    if fitting and (shown == 1 or (mask[0] == "*" and shown < 3)):
        fitting = fitting.intersection(profanity.CUSTOMARY if shown > 1 or mask[0] != "*" else ())
    return min(fitting, key=RANK.__getitem__, default=None)


def _miscounted(mask: str) -> str | None:
    """People seldom count their stars: `f**ing`."""
    before, *after = STARS.split(mask)
    stars = mask.count("*")
    shown = len(mask) - stars
    if len(after) != 1 or not before or shown < 2 or (shown < 4 and (stars < 2 or not after[0])):
        return None
    for count in (stars + 1, stars - 1, stars + 2, stars - 2):
        if count > 0 and (word := fill_rude(before + "*" * count + after[0])) in profanity.CUSTOMARY:
            return word
    return None


def _guessed(mask: str) -> str | None:
    """Any other word, if most of its letters are shown and no second word comes close."""
    shown = len(mask) - mask.count("*")
    if shown < 3 or 2 * shown <= len(mask):
        return None
    fitting = _fits(mask, False)
    scores = lexicon.familiar()
    ranked = sorted(fitting, key=lambda word: (-scores[word], word))
    if not ranked:
        return None
    lead = scores[ranked[0]] - (scores[ranked[1]] if len(ranked) > 1 else 0)
    if ranked[0] in lexicon.negative():
        return ranked[0] if lead >= CLEAR_LEAD / 3 else None
    harmless = shown > 3 and 3 * shown >= 2 * len(mask) and lexicon.negative().isdisjoint(ranked)
    return ranked[0] if harmless and lead >= CLEAR_LEAD else None


def _in_a_compound(mask: str) -> str | None:
    """An obscenity with another word on one side: `clusterf***`, `sh*tshow`."""
    first, last, english = mask.index("*"), mask.rindex("*"), lexicon.english()
    if english.get(mask.strip("*"), 0) >= lexicon.TARGET:  # a word with a footnote
        return None
    for length in (4, 3, 5):
        for head, tail in (("", mask[length:]), (mask[:-length], "")):
            covered = len(head) < first and last < len(head) + length
            if covered and len(rest := head + tail) > 2 and english.get(rest, 0) >= lexicon.TARGET:
                word = fill_rude(mask[len(head) : len(head) + length])
                if word in profanity.CUSTOMARY:
                    return f"{head}{word}{tail}"
    return None


def fill(mask: str) -> str | None:
    """The word that a lower-case mask stands for, or None if its letters leave a doubt."""
    return fill_rude(mask) or _miscounted(mask) or _guessed(mask) or _in_a_compound(mask)
