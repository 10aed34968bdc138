"""Finding the words of a text, and replacing some of them."""

import re
from collections.abc import Mapping

Span = tuple[int, int]

WORD = re.compile(r"(?<![\w@#&/'’])[^\W\d_]+(?![\w'’])")

# Replacing one of these changes the grammar or the meaning, so no synonym edit touches them.
STOP_WORDS = frozenset(
    """a about above after again against all almost also am an and any are as at be because been
    before being below between both but by can cannot could did do does doing down during each
    either even ever few for from further had has have having he her here hers herself him himself
    his how however i if in into is it its itself just least less may me might more most much must
    my myself neither never no nobody none nor not nothing now of off on once one only or other our
    ours out over own same shall she should so some such than that the their theirs them themselves
    then there these they this those though through to too under until up upon us very was we were
    what when where whether which while who whom whose why will with without would yet you your
    yours yourself""".split()
)


def word_spans(text: str) -> list[Span]:
    """Where each word of letters starts and ends. Mentions, hashtags and contractions are left out."""
    return [match.span() for match in WORD.finditer(text)]


def allowance(text: str, share: float) -> int:
    """How many words an editor may change: a share of them, and at least one."""
    return max(1, int(share * sum(any(map(str.isalnum, token)) for token in text.split())))


def replace(text: str, edits: Mapping[Span, str]) -> str:
    """The text with each of these spans replaced. They must not overlap."""
    pieces, done = [], 0
    for (start, end), new in sorted(edits.items()):
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]
