"""Words written letter by letter: `i d i o t` and `i.d.i.o.t`."""

import re
from collections.abc import Container

from hedgerow.umps import lexicon, readings, segments, words
from hedgerow.umps.characters import ENCLOSED, fold
from hedgerow.umps.symbols import PICTURE, REGIONAL_INDICATOR

_SIGN = rf"(?:[^\W_]|[@$!{ENCLOSED}{REGIONAL_INDICATOR}])[\u0300-\u036f]{{0,8}}+"
SPACED = re.compile(
    rf"(?<![\w@$'’/\u0300-\u036f])(?!@_){_SIGN}( ?[-._*/,~+|] ?| [{PICTURE}•·]\ufe0f? |\s{{1,3}}+){_SIGN}"
    rf"(?:\1{_SIGN}(?![^\W_]|['’]))+"
)
LONG_ABUSE = re.compile("|".join(sorted((word for word in lexicon.ABUSIVE if len(word) > 3), reverse=True)))


def _among_other_letters(signs: list[str], gap: str) -> str:
    """Join the insults in a run of letters that as a whole spells nothing."""
    letters = "".join([segments.plain(sign)[:1] or "#" for sign in signs])
    result: list[str] = []
    start = 0
    for match in LONG_ABUSE.finditer(letters):
        joined = "".join(signs[match.start() : match.end()])
        if any(map(str.isalpha, joined)):
            result += *signs[start : match.start()], joined
            start = match.end()
    return gap.join(result + signs[start:])


def _spelled(letters: str) -> str | None:
    """The words that lower-case letters spell, unless chance explains them as well."""
    if letters[:1] in ("a", "i", "u") and letters[1:] in lexicon.ABUSIVE:  # not `apathetic`
        return f"{letters[0]} {letters[1:]}"
    spellings = readings.unleeted(letters)[:2]
    found = (read(spelling) for spelling in spellings for read in (readings.unstretched, readings.separated))
    best = max(filter(None, found), default=None)
    if not best or best.score <= 4.5 - 1.1 * len(letters):
        return None
    if len(letters) < 4 and not letters.isalpha() and best.word not in lexicon.ABUSIVE:
        return None
    parts = best.word.split()
    return best.word if any(len(p) > 3 or (len(p) == 3 and segments.stands_alone(p)) for p in parts) else None


def _joined(run: str, gap: str, protected: Container[str]) -> str:
    signs = run.split(gap)
    folded = fold("".join(signs))
    lower = folded.lower()
    if len(signs) < 3 or segments.is_alphabetical(lower) or any(s.casefold() in protected for s in signs):
        return run
    if lower in protected:
        return folded
    if gap == ", " or 2 * sum(map(str.isalpha, folded)) < len(folded) - 1:  # a list, or numbers
        return _among_other_letters(signs, gap)
    spelled = _spelled(lower)
    initials = gap.strip() == "." and (run.isupper() or lexicon.english().get(run.lower(), 0) > 2)
    if spelled and (not initials or any(map(segments.is_evidence, spelled.split()))):
        return words.in_case_of(folded, spelled)
    if len(folded) > 3 and not initials and (word := words.restore(folded)).lower() in lexicon.ABUSIVE:
        return word
    return _among_other_letters(signs, gap)


def join_letters(text: str, protected: Container[str], seen: dict[str, str]) -> str:
    """Join letters that are written one by one, where they spell words. `seen` keeps the answers."""

    def join(match: re.Match[str]) -> str:
        if (written := match[0]) not in seen:
            run = written.rstrip("!" + match[1])  # punctuation far more often than a last letter
            seen[written] = _joined(run, match[1], protected) + written[len(run) :]
        return seen[written]

    return SPACED.sub(join, text)
