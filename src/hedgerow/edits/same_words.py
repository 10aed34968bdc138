"""The rule that tells a disguise of a word from another word."""

import regex

from hedgerow.umps.lexicon import ABUSIVE
from hedgerow.umps.words import is_common

FEWEST_LETTERS = 3
EDGES = regex.compile(r"^[^\p{L}\p{N}*$@]+|[^\p{L}\p{N}*$@]+$")  # these three signs can stand for a letter


def is_same_word(word: str, written: str) -> bool:
    """Whether a reader still sees the word: `written` is neither another common word nor a stump.

    `h0e`, `h o e` and `hoe😂` are all `hoe`, but `he`, `how` and `ho,` are not.
    """
    word, shown = word.lower(), EDGES.sub("", written.lower())
    if word == "".join(filter(str.isalpha, shown)):
        return True
    if len(shown) < FEWEST_LETTERS:
        return False
    if " " in shown:  # a space in a letter's place leaves pieces, which read as words if they can
        return not all(len(piece) < FEWEST_LETTERS or is_common(piece) for piece in shown.split())
    return not is_common(shown) or (shown in ABUSIVE and word in ABUSIVE)
