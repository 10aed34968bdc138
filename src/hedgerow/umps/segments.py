"""Words cut into pieces by symbols, punctuation or blanks: which neighbouring pieces make one word."""

import re
import string
from collections.abc import Container

from hedgerow.umps import lexicon, masks, profanity, readings, typos, words
from hedgerow.umps.characters import LETTER, fold

# The cost of finding each kind of gap inside a word, as a log10 probability.
NOTHING, SYMBOL, PUNCTUATION, SPACE = 0.0, 1.0, 1.1, 2.0
PIECE = re.compile(rf"((?:{LETTER}|!(?=[^\W_]))++)")
ORDINARY_GAP = re.compile("[ -~‘’“”–—…«»·„]+")
CONTRACTIONS = frozenset(("s", "t", "d", "m", "ll", "re", "ve", "nt", "em"))
NOT_SHOWN = re.compile("[\ufe0f\U0001f3fb-\U0001f3ff]")


def plain(piece: str) -> str:
    """The lower-case letters that a piece looks like."""
    return fold(piece).lower().translate(readings.USUAL_LEET)


def is_alphabetical(letters: str) -> bool:
    """Whether the letters follow the alphabet, as those of a list or a formula do."""
    return letters.lower() in string.ascii_lowercase


def stands_alone(piece: str) -> bool:
    """Whether it is a word, rather than a few letters that happen to abbreviate something."""
    lower = piece.lower()
    if len(lower) < 2:
        return lower in ("a", "i", "u")
    zipf = lexicon.english().get(lower, 0)
    if len(lower) < 4:
        return zipf >= (5.5 if len(lower) == 2 else 4.4) or lower in lexicon.charged()
    return zipf >= (lexicon.COMMON if lower in lexicon.dictionary() else 3.6) or lower in lexicon.charged()


def is_evidence(piece: str) -> bool:
    """Whether it looks like a negative word that letters would seldom spell by chance."""
    word = plain(piece)
    return word in lexicon.ABUSIVE or (len(word) > 3 and word in lexicon.negative())


def _may_join(pieces: list[str], whole: str, gap: float) -> bool:
    """Whether lower-case pieces may be read as `whole`, across gaps of which `gap` is the costliest."""
    if gap == NOTHING:
        return True
    abusive = whole in lexicon.ABUSIVE
    if not abusive and not lexicon.ABUSIVE.isdisjoint(pieces):
        return False
    if gap == SYMBOL:
        return len(whole) > 2 and (whole in lexicon.negative() or not all(map(stands_alone, pieces)))
    if all(map(stands_alone, pieces)):
        return False
    if len(pieces) == 2 and pieces[1] in CONTRACTIONS and (stands_alone(pieces[0]) or pieces[1] == "s"):
        return False
    if gap == SPACE:
        return whole in lexicon.charged() or not any(len(p) > 2 and stands_alone(p) for p in pieces)
    if abusive:
        return len(whole) > 3 or whole in lexicon.PROFANE
    if (
        len(pieces) == 2
        and len(pieces[1]) > 2
        and (typos.PREFIX.fullmatch(pieces[0]) or stands_alone(pieces[1]))
    ):
        return False  # re-sign
    return len(whole) > 4 and (whole in lexicon.charged() or len(pieces) > 3)


def group(pieces: list[str], gaps: list[float], protected: Container[str]) -> list[tuple[int, int]]:
    """The likeliest way to read the pieces as words (Viterbi): where each word starts and ends."""
    english, familiar, prefixes = lexicon.english(), lexicon.familiar(), lexicon.prefixes()
    letters = [
        "#" if piece.isdigit() and len(piece) > 2 or piece.casefold() in protected else plain(piece)
        for piece in pieces
    ]
    best = [(0.0, 0)] + [(-1e9, 0)] * len(pieces)
    for start, whole in enumerate(letters):
        so_far = best[start][0] - 9
        if (score := so_far + english.get(whole, 0)) > best[start + 1][0]:
            best[start + 1] = score, start
        end, gap = start + 1, NOTHING
        while whole in prefixes and end < len(letters) and letters[end]:
            whole, gap, end = whole + letters[end], max(gap, gaps[end - 1]), end + 1
            if whole in familiar:
                score = so_far + max(familiar[whole], english.get(whole, 0)) - gap
                if (
                    score > best[end][0]
                    and _may_join(letters[start:end], whole, gap)
                    and _spells(pieces[start:end], whole, gap)
                ):
                    best[end] = score, start
    groups, end = [], len(pieces)
    while end:
        groups.append((best[end][1], end))
        end = best[end][1]
    return groups[::-1]


def _spells(pieces: list[str], whole: str, gap: float) -> bool:
    """Whether the pieces, put together, would be read as `whole`: `A-55` and `4.5.5` would not."""
    joined = "".join(pieces)
    if gap == PUNCTUATION and whole not in lexicon.ABUSIVE and not (joined[1:].islower() or joined.isupper()):
        return False
    if gap == NOTHING or joined.lower() == whole:
        return True
    return not (gap > SYMBOL and pieces[-1].isdigit()) and words.restore(joined).lower() == whole


def _masked(left: str, gap: str, right: str) -> str | None:
    """An obscenity with a symbol or a dash for each missing letter: `sh💩t`, `f--k`."""
    stars = "*" * len(NOT_SHOWN.sub("", gap))
    if not (left + right).isalpha() or not 3 < len(left + stars + right) < readings.LONGEST_WORD:
        return None
    word = masks.fill_rude(f"{left}{stars}{right}".lower())
    if not word or (stands_alone(left) and stands_alone(right)):
        return None
    if ORDINARY_GAP.fullmatch(gap):
        plain_to_see = word in profanity.CUSTOMARY or (len(word) > 4 and len(stars) == 1)
        if gap.strip("-_.?–—") or not plain_to_see:
            return None
    return words.in_case_of(left + right, word)


def join_pieces(token: str, protected: Container[str]) -> str:
    """Remove the symbols and punctuation that stand inside a word, and keep those between words."""
    parts = PIECE.split(token)
    if len(parts) < 5:
        return token
    pieces, between = parts[1::2], parts[2:-1:2]
    if "*" in token and words.restore(token.strip(".,!?\"'()")).lower() in lexicon.PROFANE:
        return token
    gaps = [PUNCTUATION if ORDINARY_GAP.fullmatch(gap) else SYMBOL for gap in between]
    if parts[0].endswith("[") and between[0] == "]" and len(pieces[0]) == 1:  # a quotation's [c]hanged case
        gaps[0] = SYMBOL
    groups = group(pieces, gaps, protected)
    if len(groups) > 1 and not any(piece.casefold() in protected for piece in pieces):
        whole = "".join(pieces)
        if max(gaps) == SYMBOL and not any(len(piece) > 3 and stands_alone(piece) for piece in pieces):
            restored = words.restore(whole).lower()  # a second disguise on top
            if restored in lexicon.ABUSIVE and lexicon.ABUSIVE.isdisjoint(pieces):
                return parts[0] + whole + parts[-1]
        if len(pieces) == 2 and (word := _masked(pieces[0], between[0], pieces[1])):
            return parts[0] + word + parts[-1]
    if groups[0][1] > 1 and parts[0][-1:] + between[0] in ("[]", "()"):
        parts[0] = parts[0][:-1]
    return parts[0] + "".join("".join(pieces[start:end]) + parts[2 * end] for start, end in groups)
