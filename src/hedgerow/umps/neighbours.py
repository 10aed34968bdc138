"""What the tokens beside a token may add: a word split by a space, and evidence that the text is English.

Only English neighbours count, and only in favour of a repair, so no added text can undo one.
"""

import re
from collections.abc import Container
from functools import lru_cache

from hedgerow.umps import lexicon, segments
from hedgerow.umps.tokens import Token

NEAR = 3  # how many tokens away an English word vouches for a doubtful repair
MOST_PIECES = 4
APART, APART_IN_ABUSE = 3.3, 2.6  # the cost of a space inside a word
STOPS = ".,!?"
LETTERS = re.compile(r"[^\W\d_]+")


def _among_english(tokens: list[str], i: int) -> bool:
    near = " ".join(tokens[max(i - NEAR, 0) : i + NEAR + 1])
    return not lexicon.plainly_english().isdisjoint(LETTERS.findall(near.lower()))


def _swallows(parts: list[str], whole: str) -> bool:
    """Whether joining would lose a word that carries meaning, as `ass et` would."""
    if whole in lexicon.ABUSIVE:
        return not lexicon.ABUSIVE.isdisjoint(parts)
    if not lexicon.charged().isdisjoint(parts):
        return True
    no_word = any(len(part) > 4 and part not in lexicon.english() for part in parts)
    meaningful = any(len(part) > 2 and segments.stands_alone(part) for part in parts)
    return meaningful and not no_word and whole not in lexicon.charged()


@lru_cache(maxsize=16384)
def _are_one_word(*parts: str) -> bool:
    """Whether lower-case tokens are likelier to be pieces of one word than to have met by chance."""
    english, whole = lexicon.english(), "".join(parts)
    zipfs, zipf = [english.get(part, 1) for part in parts], english.get(whole, 0)
    if zipf - (APART_IN_ABUSE if whole in lexicon.ABUSIVE else APART) <= sum(zipfs) - 9 * (len(parts) - 1):
        return False
    if whole not in lexicon.charged():
        if len(parts) > 2 or parts[0] == parts[1] or whole not in lexicon.dictionary():
            return False
        if zipf < min(zipfs) or (zipf < 4.8 and min(map(len, parts)) == 1):
            return False
    contraction = len(parts) == 2 and parts[1] in segments.CONTRACTIONS and zipfs[0] > 5.5  # he ll
    return not (contraction or all(map(segments.stands_alone, parts)) or _swallows(list(parts), whole))


def _may_join(written: list[str], repaired: list[str], start: int, end: int) -> bool:
    joined = "".join(written[start:end])
    word = joined.rstrip(STOPS).lower()
    abusive = word in lexicon.ABUSIVE
    if not (joined[1:].islower() or (abusive and joined.isupper())):
        return False
    if abusive and len(word) > 4:
        return True
    parts = [token.rstrip(STOPS).lower() for token in repaired[start:end]]
    if not abusive and not lexicon.ABUSIVE.isdisjoint(parts):
        return False
    if word in lexicon.PROFANE and not all(part in lexicon.foreign() for part in parts):
        return True
    return _among_english(repaired, start) or _among_english(repaired, end - 1)


def _join_pieces(
    written: list[str], repaired: list[str], doubtful: list[int], protected: Container[str]
) -> None:
    """In `repaired`, put each split word in place of its first piece, and empty the others."""
    familiar, prefixes = lexicon.familiar(), lexicon.prefixes()
    found = []
    for start in {i - back for i in doubtful for back in (0, 1) if i >= back}:
        parts, end = [whole := written[start].lower()], start + 1
        while whole in prefixes and end < len(written) and len(parts) < MOST_PIECES:
            following = written[end].lower()
            parts.append(last := following.rstrip(STOPS))
            word, whole, end = whole + last, whole + following, end + 1
            if last and word in familiar and _are_one_word(*parts):
                allowed = not any(part in protected for part in parts)
                if allowed and _may_join(written, repaired, start, end):
                    found.append((word not in lexicon.ABUSIVE, word not in lexicon.charged(), start, end))
    taken: set[int] = set()
    for *_, start, end in sorted(found):  # of two words that want the same piece, the ruder gets it
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            repaired[start:end] = ["".join(written[start:end])] + [""] * (end - start - 1)


def choose(written: list[str], read: list[Token], protected: Container[str]) -> list[str]:
    """What each token becomes, given its neighbours. One that has moved into another becomes empty."""
    doubtful = [i for i, token in enumerate(read) if token.doubtful]
    if not doubtful:
        return written
    repaired = [token.sure for token in read]
    _join_pieces(written, repaired, doubtful, protected)
    guesses = [i for i in doubtful if read[i].likely != read[i].sure == repaired[i]]
    for i in (*guesses, *reversed(guesses)):  # a repaired word vouches for the next, on either side
        if repaired[i] != read[i].likely and _among_english(repaired, i):
            repaired[i] = read[i].likely
    return repaired
