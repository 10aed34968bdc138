"""Disguises that spread one word over several: `i d i o t`, `i.d.i.o.t` and `id iot`."""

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
APART = 3.3  # the cost of a space inside a word


def _among_other_letters(signs: list[str], gap: str) -> str:
    """Join the insults in a run of letters that as a whole spells nothing."""
    letters = "".join(segments.plain(sign)[:1] or "#" for sign in signs)
    result, start = [], 0
    while start < len(signs):
        found = [
            (e, word)
            for e, word in readings.words_at(letters, start)
            if len(word) > 3 and word in lexicon.ABUSIVE
        ]
        end = found[-1][0] if found else start + 1
        joined = "".join(signs[start:end])
        result.append(joined if any(map(str.isalpha, joined)) else gap.join(signs[start:end]))
        start = end
    return gap.join(result)


def _join(match: re.Match[str], protected: Container[str]) -> str:
    gap = match[1]
    run = match[0].rstrip("!" + gap)  # punctuation far more often than a last letter
    signs, tail = run.split(gap), match[0][len(run) :]
    folded = fold("".join(signs))
    lower = folded.lower()
    if (
        len(signs) < 3
        or segments.is_alphabetical(lower)
        or any(sign.casefold() in protected for sign in signs)
    ):
        return match[0]
    if lower in protected:
        return folded + tail
    if gap == ", " or 2 * sum(map(str.isalpha, folded)) < len(folded) - 1:
        return _among_other_letters(signs, gap) + tail if len(signs) > 4 else match[0]
    spellings = readings.unleeted(lower)[:2]
    found = (read(spelling) for spelling in spellings for read in (readings.unstretched, readings.separated))
    best = max(filter(None, found), default=readings.Reading(-1e9, ""))
    initials = gap.strip() == "." and (run.isupper() or lexicon.english().get(run.lower(), 0) > 2)
    if initials and not any(map(segments.is_evidence, best.word.split())):
        return match[0]
    parts = best.word.split()
    likely = best.score > 4.5 - 1.1 * len(lower) and any(
        len(part) > 2 and (len(part) > 3 or segments.stands_alone(part)) for part in parts
    )
    if likely and not (len(lower) < 4 and not lower.isalpha() and best.word not in lexicon.ABUSIVE):
        return words.in_case_of(folded, best.word) + tail
    repair = words.restore(folded)
    if repair.word.lower() in lexicon.ABUSIVE:
        return repair.word + tail
    return _among_other_letters(signs, gap) + tail


def join_letters(text: str, protected: Container[str]) -> str:
    """Join letters that are written one by one, where they spell words."""
    return SPACED.sub(lambda match: _join(match, protected), text)


def _are_one_word(pieces: list[str], whole: str, protected: Container[str]) -> bool:
    """Whether tokens are likelier to be pieces of `whole` than to have met by chance."""
    english, charged = lexicon.english(), lexicon.charged()
    written, parts = "".join(pieces), [piece.rstrip(".,!?").lower() for piece in pieces]
    if not (written[1:].islower() or (written.isupper() and whole in lexicon.ABUSIVE)) or not all(parts):
        return False
    # A word that carries meaning is never swallowed by its neighbour.
    if any(part in charged or part in protected for part in parts) or all(map(segments.stands_alone, parts)):
        return False
    zipfs, zipf = [english.get(part, 1) for part in parts], english.get(whole, 0)
    if len(parts) == 2 and parts[1] in segments.CONTRACTIONS and zipfs[0] > 5.5:  # he ll
        return False
    if whole not in charged:
        if len(parts) > 2 or parts[0] == parts[1] or whole not in lexicon.dictionary():
            return False
        if any(len(part) > 2 and segments.stands_alone(part) for part in parts):
            return False
        if zipf < min(zipfs) or (zipf < 4.8 and min(map(len, parts)) == 1):
            return False
    return zipf - APART > sum(zipfs) - 9 * (len(parts) - 1)


def join_fragments(tokens: list[str], fragments: list[int], protected: Container[str]) -> dict[int, int]:
    """Where tokens make one word with their neighbours: the end of each such run, by its start."""
    familiar, prefixes = lexicon.familiar(), lexicon.prefixes()
    found = []
    for start in {i - back for i in fragments for back in (0, 1) if i >= back}:
        whole, end = tokens[start].lower(), start + 1
        while whole in prefixes and end < min(len(tokens), start + 4):
            whole, end = whole + tokens[end].lower(), end + 1
            word, pieces = whole.rstrip(".,!?"), tokens[start:end]
            if word in familiar and _are_one_word(pieces, word, protected):
                found.append((word not in lexicon.ABUSIVE, word not in lexicon.charged(), start, end))
    runs: dict[int, int] = {}
    taken: set[int] = set()
    for *_, start, end in sorted(found):
        if taken.isdisjoint(range(start, end)):
            runs[start] = end
            taken.update(range(start, end))
    return runs
