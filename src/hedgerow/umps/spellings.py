"""The strings of letters that a reader might see in a word, whatever stands on it, in it or around it."""

import re
import unicodedata
from collections.abc import Iterable
from string import ascii_lowercase
from urllib.parse import unquote

from hedgerow.umps.blanks import FILLER
from hedgerow.umps.characters import UNLIKE, decode_entities, fold
from hedgerow.umps.readings import LEET, USUAL_LEET

JUNK, MASK = "?", "*"  # any other sign, and one that stands for a letter
SIGNS_AS_JUNK = str.maketrans(dict.fromkeys(LEET, JUNK))
SIGN = re.compile(f"[{re.escape(''.join(LEET))}]")
SIGNS_AT_AN_END = re.compile(r"(?<![^\W_])\d{2,}|\d{2,}(?![^\W_])|[!|]+(?![^\W_])")
TAG = re.compile(r"<[^<>]*>|\[/?[a-zA-Z]+(?:=[^\[\]]*)?\]")
LINK_TARGET = re.compile(r"\]\(.*")
TAMPERING = re.compile(r"[^\W\d_](?:\d|(?:[^\w'’]|_)++\w)|[\d@$][^\W\d_]|^[^*]*\w\*|^[^\w*]*\*[^*]*$")
CASE_CHANGE = re.compile("(?<=[a-z]{2})(?=[A-Z][a-z])")
JUNK_RUN, DOUBLED, TRIPLED = re.compile(r"[?*]+"), re.compile(r"(\w)(?=\1)"), re.compile(r"(\w)(?=\1\1)")
TURNED = "ɐɔǝɟƃɥᴉıɾʞɯɹʇʌʍʎ∀ƆƎℲ⅁ſ⅂˥Ԁ⊥┴∩⅄"
UPRIGHT = str.maketrans(TURNED + "qpunbd", "acefghiijkmrtvwyacefgjllpttuy" + "bdnuqp")
# Alphabets that text generators offer, and that Unicode's table of look-alikes lacks. A dot is a gap.
ALPHABETS = (
    "卂乃匚ᗪ乇千Ꮆ卄丨ﾌҜㄥ爪几ㄖ卩Ɋ尺丂ㄒㄩᐯ山乂ㄚ乙",
    "₳฿₵..₣₲...₭.₥₦.₱..₴₮..₩Ӿ..",
    "⠁⠃⠉⠙⠑⠋⠛⠓⠊⠚⠅⠇⠍⠝⠕⠏⠟⠗⠎⠞⠥⠧⠺⠭⠽⠵",
)
DRAWN = {
    sign: own for signs in ALPHABETS for sign, own in zip(signs, ascii_lowercase, strict=True) if sign != "."
}
FILLED = re.compile(r"(?<!\w)\w(\w)(?:\w\1)+\w\1?(?!\w)")  # one letter between all the others
HAS_TURNED, NOT_ASCII = re.compile(f"[{TURNED}]"), re.compile("[^ -~]")


class _Letters(dict[int, str]):
    """For `str.translate`: each character as a lower-case letter, a sign of leetspeak, a mask or junk."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        alike = fold(character).lower()
        if character in DRAWN:
            alike = DRAWN[character]
        elif FILLER.match(character) or character in "°ºª":  # these pass for letters in Unicode's tables
            alike = JUNK
        elif alike == UNLIKE:
            alike = unicodedata.normalize("NFD", character.lower())[0]
        shown = "".join(c if c.isalpha() or c in LEET or c == MASK else JUNK for c in alike)
        if code < 0x20000:  # which bounds the table
            self[code] = shown
        return shown


LETTERS = _Letters()


def letters_of(word: str) -> str:
    """Its usual reading, with no junk: `b.1.t` is `bit`."""
    if (shown := word.lower().strip('.,:;?"#()')).isalpha() and shown.isascii():
        return TRIPLED.sub("", shown)
    shown = SIGNS_AT_AN_END.sub("", word.translate(LETTERS))
    return TRIPLED.sub("", shown.translate(USUAL_LEET).replace(JUNK, ""))


def is_tampered(written: str) -> bool:
    """Whether digits or signs stand among its letters, as they never do by a slip of the finger."""
    return not written.isalpha() and bool(TAMPERING.search(TAG.sub("", LINK_TARGET.sub("", written))))


def _sources(written: str) -> Iterable[str]:
    """A site may show markup and encodings as they are, or render them."""
    yield (shown := unquote(decode_entities(written)).removeprefix("http://").removeprefix("https://"))
    if "<" in shown or "[" in shown:
        yield TAG.sub("", shown)
    if not shown.isascii() and HAS_TURNED.search(shown):
        yield shown[::-1].translate(UPRIGHT)
    if not shown.islower() and "://" not in written:
        yield CASE_CHANGE.sub(JUNK, shown)


def spellings(written: str) -> list[str]:
    """Signs are read as letters and as junk, and junk as nothing, as a space and as a missing letter."""
    if written.isascii() and written.isalpha() and written[1:].islower():
        every = written.lower()
    else:
        shown = " ".join({source.translate(LETTERS): None for source in _sources(written)})
        if not shown.isascii():  # a letter of another script may be junk too
            shown = f"{shown} {NOT_ASCII.sub(JUNK, shown)}"
        if SIGN.search(shown):
            inner = SIGNS_AT_AN_END.sub(JUNK, shown)
            ways = (shown.translate(USUAL_LEET), inner.translate(USUAL_LEET), shown.translate(SIGNS_AS_JUNK))
            shown = " ".join(dict.fromkeys(ways))
        every = shown
        if JUNK in shown or MASK in shown:
            masked = " ".join([way.strip(JUNK) if len(way) > 3 else way for way in shown.split()])
            every = f"{shown.replace(JUNK, '')} {shown.replace(JUNK, ' ')} {masked.replace(JUNK, MASK)}"
            every = " ".join((every, JUNK_RUN.sub("", shown), JUNK_RUN.sub(MASK, masked)))
            every += " " + JUNK_RUN.sub(" ", shown) * (MASK in shown)
    if filled := FILLED.search(every):
        every += " " + filled[0][::2]
    if DOUBLED.search(every):
        every = f"{TRIPLED.sub('', every)} {DOUBLED.sub('', every)}"
    return [spelling for spelling in dict.fromkeys(every.split()) if len(spelling) > 2]
