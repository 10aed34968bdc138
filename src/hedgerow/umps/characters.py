"""Disguises that single characters carry: entities, invisible characters and look-alikes."""

import html.entities
import re
import unicodedata
from functools import lru_cache

import disarm

WILDCARD = "*"
ENTITY = re.compile(r"&(?:amp;)*(#0*\d{1,7}|#[xX]0*[\da-fA-F]{1,6}|[a-zA-Z]\w{1,31});")
SURROGATE = re.compile("[\ud800-\udfff]")
INVISIBLE = re.compile(
    "[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u115f\u1160\u17b4\u17b5\u200b\u202a-\u202e"
    "\u2060-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb]"
)
# Emoji, Persian and Indic scripts need these, so they go only where they touch a cased letter.
JOINERS = re.compile("[\u061c\u180b-\u180e\u200c-\u200f\ufe00-\ufe0f\U000e0000-\U000e01ef]+")
NAMED_LETTER = re.compile(r"(?:LATIN|INDICATOR)\b.* (?:LETTER|CAPITAL) (?:\w+ )?([A-Z])(?: WITH .*)?$")
_OTHER = "[\u0391-\u03c9\u0400-\u052f]"
TAMPERED = re.compile(f"[a-zA-Z][\u0333-\u0338]|[a-z]{_OTHER}|{_OTHER}[a-z]{{2}}")
# Alike to a reader, though not in Unicode's table of confusables.
ALSO_ALIKE = dict(zip("ßþвкмнтиπηκτεωμχ¡€£¢©®", "bpbkmhtnnnktewuxielccr", strict=True))


def _decode(match: re.Match[str]) -> str:
    name = match[1]
    if name[0] == "#":
        return html.unescape("&#" + re.sub(r"^([xX]?)0+(?=.)", r"\1", name[1:]) + ";")
    return html.entities.html5.get(name + ";", match[0])


def _joiner(match: re.Match[str]) -> str:
    start, end = match.span()
    beside = match.string[start - 1 : start] + match.string[end : end + 1]
    return "" if any(c.lower() != c.upper() and not "\u2100" <= c < "\u2500" for c in beside) else match[0]


def valid_unicode(text: str) -> str:
    """JSON and Python strings can hold lone surrogates, which tokenizers refuse."""
    return SURROGATE.sub("\ufffd", text)


def _visible(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    return JOINERS.sub(_joiner, INVISIBLE.sub("", valid_unicode(text)))


def reveal(text: str) -> str:
    """Decode HTML entities and drop invisible characters."""
    text = _visible(text)
    if "&" not in text:
        return text
    for _ in range(2):
        text = _visible(ENTITY.sub(_decode, text))
    # Entities nested deeper are broken up, so that a second cleaning finds nothing new.
    return ENTITY.sub(lambda m: m[0] if _decode(m) == m[0] else m[0].replace("&", "& "), text)


@lru_cache(maxsize=8192)
def _fold(character: str) -> str:
    if character.isascii():
        return character
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return ""
    bare = "".join(c for c in unicodedata.normalize("NFKD", character) if not unicodedata.combining(c))
    if bare.isascii():
        return bare.strip()
    if bare in ALSO_ALIKE:
        return ALSO_ALIKE[bare]
    if named := NAMED_LETTER.search(unicodedata.name(character, "")):
        return named[1] if character.isupper() else named[1].lower()
    alike = disarm.normalize_confusables(bare)
    return alike if alike.isascii() and alike.isalnum() else WILDCARD


def is_tampered(word: str) -> bool:
    """Whether no language writes it so: Latin letters struck through, or mixed with Greek or Cyrillic."""
    return TAMPERED.search(word) is not None


def fold(word: str) -> str:
    """The ASCII that a word looks like, with a wildcard for each character that looks like none."""
    return word if word.isascii() else "".join(map(_fold, word))
