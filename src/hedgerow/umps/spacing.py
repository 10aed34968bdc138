"""Disguises that spread one word over several: `i d i o t`, `i.d.i.o.t` and `id iot`."""

import re
import string
from collections.abc import Container

from hedgerow.umps import lexicon, readings, words
from hedgerow.umps.characters import fold

_SIGN = r"(?:[^\W_]|[@$!])[\u0300-\u036f]{0,8}"
SPACED = re.compile(
    rf"(?<![\w@$'’/\u0300-\u036f]){_SIGN}( ?[-._*/,~+|] ?| {{1,3}}){_SIGN}"
    rf"(?:\1{_SIGN}(?![^\W_]|['’])){{1,200}}"
)
JOINED = "\0"  # marks a token that has moved into the next. Cleaned text has no NUL
APART = 3.0  # the cost of a space inside a word
INITIALS = 5.0  # U.S.A. and N.A.S.A. stay as they are: only a likelier target than this is joined


def _join(match: re.Match[str]) -> str:
    run, gap = match[0], match[1]
    if run.endswith("!"):  # punctuation far more often than a last letter
        return join_letters(run.rstrip("!" + gap)) + run[len(run.rstrip("!" + gap)) :]
    folded = fold(run.replace(gap, ""))
    letters = sum(map(str.isalpha, folded))
    if gap == ", " or 2 * letters < len(folded) - 1 or folded.lower() in string.ascii_lowercase:
        return run
    found = [
        reading
        for spelling in readings.unleeted(folded.lower())[:2]
        for reading in (*readings.unstretched(spelling), *readings.separated(spelling))
    ]
    best = max(found, default=readings.Reading(0, ""))
    initials = gap.strip() == "." and best.score < INITIALS
    if initials and (run.isupper() and len(folded) < 6 or lexicon.english().get(run.lower(), 0) > 2):
        return run
    return words.in_case_of(folded, best.word) if re.search(r"\w{3}", best.word) else run


def join_letters(text: str) -> str:
    return SPACED.sub(_join, text)


def _halves_of_one(left: str, right: str) -> bool:
    english, whole = lexicon.english(), (left + right).lower()
    if not (right.islower() and whole in lexicon.targets()):
        return False
    first, second = english.get(left.lower(), 1), english.get(right, 1)
    # The two as neighbours by chance, against one word with a space put into it.
    likelier = english[whole] - APART > first + second - 9 and english[whole] > min(first, second) - 1.5
    return left.isalpha() and likelier


def join_halves(tokens: list[str], doubtful: list[int], protected: Container[str]) -> None:
    """Join, in place, each doubtful token to a neighbour with which it makes a commoner word."""
    for i in doubtful:
        for left in (i, i - 1):
            inside = 0 <= left < len(tokens) - 1 and tokens[i].lower() not in protected
            if inside and _halves_of_one(tokens[left], tokens[left + 1].rstrip(".,!?")):
                tokens[left], tokens[left + 1] = JOINED, tokens[left] + tokens[left + 1]
                break
