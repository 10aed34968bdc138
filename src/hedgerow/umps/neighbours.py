"""What the tokens beside a token may add: a word split by a space, and the language of an unclear word.

A clear repair never depends on them.
"""

import re
from collections.abc import Container
from functools import lru_cache

from hedgerow.umps import lexicon, segments, words
from hedgerow.umps.tokens import Token

NEAR = 3  # how many tokens away a word tells the language
MOST_PIECES = 4
APART, APART_IN_ABUSE = 3.3, 2.6  # the cost of a space inside a word
STOPS = ".,!?"
LETTERS = re.compile(r"[^\W\d_]+")


def _among_english(tokens: list[str], start: int, end: int) -> bool | None:
    """Whether the neighbours of these tokens are English or foreign: None if they are neither."""
    near = " ".join(tokens[max(start - NEAR, 0) : start] + tokens[end : end + NEAR])
    found = LETTERS.findall(near.lower())
    english, foreign = sum(map(lexicon.is_plainly_english, found)), sum(map(lexicon.is_foreign, found))
    # One English word outweighs a whole side, so a sentence added before or after changes nothing.
    return english * NEAR >= foreign if english or foreign else None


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
    # Short words of another language often spell an English one by chance.
    clear = word in lexicon.charged() and min(map(lexicon.in_other_languages, parts)) < 4.5
    return clear or _among_english(repaired, start, end) is not False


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
    """What each token becomes. One that has moved into another becomes empty."""
    doubtful = [i for i, token in enumerate(read) if token.doubtful]
    if not doubtful:
        return written
    repaired = [token.text for token in read]
    respelled = {i: change for i in doubtful if (change := read[i].respelled)}
    evidence = repaired.copy()  # one guess is no evidence for another
    for i in respelled:
        evidence[i] = written[i]
    for i, change in respelled.items():
        english = _among_english(evidence, i, i + 1)
        if not english and words.may_be_foreign(*change, among_foreign=english is False):
            repaired[i] = written[i]
    _join_pieces(written, repaired, doubtful, protected)
    return repaired
