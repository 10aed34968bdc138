"""Disguises that single characters carry: entities and look-alikes."""

import html.entities
import re
import unicodedata
from functools import lru_cache

import disarm

UNLIKE = "\0"  # what a character folds to when it looks like no ASCII one. Cleaned text has no NUL
MARKS = "\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20e2\ufe20-\ufe2f"
ENCLOSED = "\u249c-\u24e9\U0001f110-\U0001f189"
STARS = "＊∗✱✲⁎•●×"
LETTER = rf"[^\W_]|[@$¡€£¢{MARKS}{ENCLOSED}]"
ENTITY = re.compile(
    r"&(?:amp;)*+(#0*\d{1,7}|#[xX]0*[\da-fA-F]{1,6}|[a-zA-Z]\w{1,31});|&(?:amp;)*+(#0*\d{1,7})|&(?:amp;)+"
)
LEADING_ZEROS = re.compile(r"^([xX]?)0+(?=.)")
SURROGATE = re.compile("[\ud800-\udfff]")
NAMED_LETTER = re.compile(r"(?:LATIN|INDICATOR)\b.* (?:LETTER|CAPITAL) (?:\w+ )?([A-Z])(?: WITH .*)?$")
# Alike to a reader, though not in Unicode's table of confusables.
ALSO_ALIKE = dict(zip("ßþвкмнтиπηκτεωμχ¡€£¢©®", "bpbkmhtnnnktewuxielccr", strict=True))


@lru_cache(maxsize=4096)
def _numbered(number: str) -> str:
    return html.unescape(f"&#{number};")


def _decode(match: re.Match[str]) -> str:
    name = match[1] or match[2]
    if name is None:
        return "&"
    if name[0] == "#":
        return _numbered(LEADING_ZEROS.sub(r"\1", name[1:]))
    return html.entities.html5.get(name + ";", match[0])


def decode_entities(text: str) -> str:
    """Decode HTML entities. A named one needs its semicolon, which leaves a URL's `&copy=2` alone."""
    return ENTITY.sub(_decode, text) if "&" in text else text


def valid_unicode(text: str) -> str:
    """JSON and Python strings can hold lone surrogates, which tokenizers refuse."""
    return SURROGATE.sub("\ufffd", text)


@lru_cache(maxsize=32768)
def _fold(character: str) -> str:
    if character.isascii():
        return character
    if character in STARS:
        return "*"
    if "\u3400" <= character < "\ua000" or "\uac00" <= character < "\ud800":  # ideographs and Hangul
        return UNLIKE
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return ""
    bare = "".join(c for c in unicodedata.normalize("NFKD", character) if not unicodedata.combining(c))
    if bare.isascii():
        return bare.strip(" ()")
    if bare in ALSO_ALIKE:
        return ALSO_ALIKE[bare]
    if named := NAMED_LETTER.search(unicodedata.name(character, "")):
        return named[1] if character.isupper() else named[1].lower()
    alike = disarm.normalize_confusables(bare)
    return alike if alike.isascii() and alike.isalnum() else UNLIKE


def fold(word: str) -> str:
    """The ASCII that a word looks like, with `UNLIKE` for each character that looks like none."""
    return word if word.isascii() else "".join(map(_fold, word))
