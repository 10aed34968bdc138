"""Characters that show nothing: each is either a space between words, or no character at all."""

import re
from collections.abc import Container
from itertools import pairwise

from hedgerow.umps import lexicon, segments, words
from hedgerow.umps.characters import MARKS
from hedgerow.umps.symbols import PICTURE

_WIDE = "\u115f\u1160\u2800\u3164\uffa0\ufffc\U0001d159\x1c-\x1f"
_INVISIBLE = (
    "\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u17b4\u17b5\u200b\u2060-\u2065\u206a-\u206f\ufeff"
    "\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
)
# Emoji and many scripts need these, so they go only from among cased letters.
_JOINERS = "\u061c\u180b-\u180f\u200c-\u200f\u202a-\u202e\u2066-\u2069\ufe00-\ufe0f\U000e0000-\U000e0fff"
_SPACES = "\xa0\u1680\u2000-\u200a\u202f\u205f\u3000"
_BLANK = f"[{_WIDE}{_INVISIBLE}{_JOINERS}{_SPACES}]"
_CASED = f"[0-9A-Za-z@$À-ÖØ-öø-\u052f\u1d00-\u1fff\uff21-\uff5a\U0001d400-\U0001d7ff{MARKS}]"
BLANK = re.compile(f"({_BLANK}+)")
STRETCH = re.compile(f"(?<!{_CASED}){_CASED}++(?:{_BLANK}++{_CASED}++)+")
WIDE = re.compile(f"[{_WIDE}{_SPACES}]")
FILLER = re.compile(f"[{_WIDE}]")
INVISIBLE = re.compile(f"[{_INVISIBLE}]+")
JOINERS = re.compile(f"[{_JOINERS}]+")
NEEDS_JOINERS = re.compile(f"[{PICTURE}©®™]")


def _joiners(match: re.Match[str]) -> str:
    start, end = match.span()
    before, after = match.string[start - 1 : start], match.string[end : end + 1]
    if NEEDS_JOINERS.match(before) or after == "\u20e3":
        return match[0]
    beside = before + after
    disguising = beside.lower() != beside.upper() or (beside.isascii() and any(s in "@$*!|" for s in beside))
    return "" if disguising else match[0]


def _is_a_word(word: str, protected: Container[str]) -> bool:
    if word.casefold() in protected or segments.stands_alone(words.restore(word)):
        return True
    return not word.isascii() and lexicon.is_foreign(word)


def _stretch(stretch: str, protected: Container[str]) -> str:
    """Letters with only blanks among them."""
    parts = BLANK.split(stretch)
    pieces, gaps = parts[::2], parts[1::2]
    whole = "".join(pieces)
    if whole.isdigit():
        return stretch
    wide = [WIDE.search(gap) is not None for gap in gaps]
    if not any(wide) and (words.is_word(segments.plain(whole)) or _is_a_word(whole, protected)):
        return whole
    groups = segments.group(pieces, [segments.SPACE if w else segments.NOTHING for w in wide], protected)
    found = ["".join(pieces[start:end]) for start, end in groups]
    is_known = {word: _is_a_word(word, protected) for word in set(found)}
    all_known = all(is_known.values())
    result = found[:1]
    for (start, _), (left, right) in zip(groups[1:], pairwise(found), strict=True):
        gap, both = gaps[start - 1], is_known[left] and is_known[right]
        if wide[start - 1]:
            result.append(" " if both and (left + right).isascii() else gap)
        elif is_known[left] or is_known[right]:
            plainly = both and min(len(left), len(right)) > 2 or (left[-1].islower() and right.istitle())
            # A soft hyphen has an honest use inside long words.
            if (
                (gap != "\xad" and (all_known or plainly))
                or any(map(_stands_out, (left, right)))
                or (all_known and len(found) > 2 and whole.isascii())
            ):
                result.append(" ")
        result.append(right)
    return "".join(result)


def _stands_out(word: str) -> bool:
    return len(word) > 2 and segments.is_evidence(word)


def resolve_blanks(text: str, protected: Container[str]) -> str:
    """Drop blank characters from inside words, and make spaces of those that stand between words."""
    if not BLANK.search(text):
        return text
    text = STRETCH.sub(lambda match: _stretch(match[0], protected), text)
    return JOINERS.sub(_joiners, INVISIBLE.sub("", FILLER.sub(" ", text)))
