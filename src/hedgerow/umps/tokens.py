"""Reading one token, a stretch of text between spaces, with no regard to its neighbours."""

import re
from collections.abc import Container
from typing import NamedTuple

from hedgerow.umps import lexicon, markup, segments, words
from hedgerow.umps.characters import LETTER, STARS, fold
from hedgerow.umps.symbols import REGIONAL_INDICATOR

_IN_A_URL = "[!#-;=?-~]"
_URL = rf"(?<![a-z])(?:[a-z]++://|www\.){_IN_A_URL}++"
_EMAIL = r"(?<![\w.+-])[\w.+-]++@[\w-]{1,63}+\.\w[\w.-]*+"
_DOMAIN = rf"(?<![\w.+-])(?:[\w-]++\.){{1,8}}(?:com|org|net|io|co|ly)\b(?:/{_IN_A_URL}*+)?"
_HASHTAG, _HANDLE = r"(?<![\w*@$%#!])#\w++", r"(?<!\w)@(?=\w{0,30}_)\w++"
ADDRESS = re.compile(f"({_URL}|{_EMAIL}|{_DOMAIN}|{_HASHTAG}|{_HANDLE})", re.IGNORECASE)
_SIGN = rf"[!|+*#%{STARS}]|&(?=[@#$%*!])|(?<=[@#$%*])&"
WORD = re.compile(rf"(?:{LETTER}|{_SIGN})++(?:['’](?:t|ll|re|ve|d|m)\b)?|[{REGIONAL_INDICATOR}]++")
MOST_EDGE_SIGNS = 12
EDGES = "!|+*#%¡" + STARS
# Where a word that has no reading as a whole is cut: at signs, and at scripts without spaces or case.
PART = re.compile(r"[^!|+*#%\u0590-\u1cff\u2e80-\ud7ff]{4,}")
# A user's name that no ordinary word with `@` for `a` could be, and how a rude one would begin.
USER = re.compile(r"""["“(.]?@(?=\w*[A-Z_]|\w*\d\d|\w{14})(\w{1,20})[:,.!?"”)]?""", re.ASCII)
RUDE_STARTS = {word[1:3] for word in lexicon.ABUSIVE if word[0] in "ao"}
ANY_LETTER = re.compile(r"[^\W\d_]|[\u249c-\u24e9\U0001f110-\U0001f1ff]")


class Token(NamedTuple):
    """What a token becomes."""

    text: str
    unknown: bool = False
    doubtful: bool = False  # whether it changes, or may be a piece of a word
    respelled: tuple[str, str] | None = None  # its only change, if that is to a string of letters


def _own_word(core: str, protected: Container[str]) -> str | None:
    """The protected word that this one spells in leetspeak or look-alikes."""
    if words.ACCENTED.fullmatch(core) or len(spelled := segments.plain(core)) < 3 or spelled not in protected:
        return None
    return (
        None
        if words.MODEL_NUMBER.fullmatch(core) or core.isdigit()
        else words.in_case_of(fold(core), spelled)
    )


def _mention(word: str, core: str) -> str:
    """A mention or a ticker stays, unless it plainly spells a word."""
    spelled = words.restore(core)
    name = (
        core[1:].isdigit()
        or not spelled.islower()
        or len(spelled) != len(core)
        or (len(core) > 3 and words.is_word(core[1:]))
    )
    return word if name and spelled.lower() not in lexicon.ABUSIVE else word.replace(core, spelled, 1)


def _with_edges(word: str, core: str) -> str | None:
    """The word read with the signs at its ends as letters (`!diot`, `f***`), not as punctuation (`wow!`)."""
    spelled = words.is_word(core)
    if core.lower() in lexicon.ABUSIVE or (spelled and word[0] == "*" == word.rstrip("!")[-1]):
        return None
    spans = [word.rstrip("!"), word.rstrip("!").lstrip("*"), word.rstrip("!*")]
    if not spelled and words.restore(core) == core:
        spans.append(word)
    for span in dict.fromkeys(spans):
        if span != core and len(span) < len(core) + MOST_EDGE_SIGNS:
            found = words.restore(span)
            if found != span and (not spelled or found.lower() in lexicon.ABUSIVE):
                return word.replace(span, found, 1)
    return None


def _restore(word: str, protected: Container[str]) -> str:
    core = word.strip(EDGES)
    if not core or "'" in word or "’" in word or core.strip("@$").casefold() in protected:
        return word
    if protected and (own := _own_word(core, protected)):
        return word.replace(core, own, 1)
    if core[0] in "@$" and core[1:].isalnum():
        return _mention(word, core)
    if core != word and (found := _with_edges(word, core)):
        return found
    if (found := words.restore(core)) != core:
        masked = word.endswith("**") and not word.startswith("*") and found.lower() not in lexicon.ABUSIVE
        return word if masked else word.replace(core, found, 1)
    if len(core) < 5 or PART.fullmatch(core):
        return word
    return PART.sub(lambda match: _restore(match[0], protected), word)


def _respelling(written: str, restored: str) -> tuple[str, str] | None:
    """The pair, if any language could spell a word as `written`."""
    spelled = words.ACCENTED.fullmatch(written) and not lexicon.TRIPLE.search(written.lower())
    return (written, restored) if spelled else None


def _read_words(text: str, protected: Container[str]) -> Token:
    written = text
    if not text.isalnum():
        text = segments.join_pieces(markup.strip_inner_emphasis(text), protected)
    found = {word: _restore(word, protected) for word in set(WORD.findall(text))}
    unknown = any(
        w.isalpha() and not words.is_word(w) and w.casefold() not in protected for w in found.values()
    )
    if not (changes := [(word, restored) for word, restored in found.items() if word != restored]):
        return Token(text, unknown)
    only = text == written and len(changes) == 1
    return Token(
        WORD.sub(lambda match: found[match[0]], text),
        unknown,
        True,
        _respelling(*changes[0]) if only else None,
    )


def is_user(token: str) -> bool:
    """Whether it is surely a mention, which stays as it is."""
    user = USER.fullmatch(token)
    return bool(user and segments.plain(user[1][:2]) not in RUDE_STARTS)


def read(token: str, protected: Container[str]) -> Token:
    """Undo the disguises in a token, except in addresses, hashtags and `protected` words."""
    if token.isascii() and token.isalpha():
        if token.casefold() in protected:
            return Token(token)
        if (token.islower() or token.istitle()) and words.is_word(token):
            return Token(token, False, not segments.stands_alone(token))
        if (word := words.restore(token)) == token:
            return Token(token, not words.is_word(token), not segments.stands_alone(token))
        return Token(word, False, True, _respelling(token, word))
    if not ANY_LETTER.search(token) or is_user(token):
        return Token(token)
    found = [
        Token(part) if i % 2 or not part else _read_words(part, protected)
        for i, part in enumerate(ADDRESS.split(token))
    ]
    text, bare = "".join([part.text for part in found]), token.rstrip(".,!?")
    fragment = bare.isascii() and bare.isalpha() and not segments.stands_alone(bare)
    respelled = found[0].respelled if len(found) == 1 else None
    return Token(text, any(part.unknown for part in found), fragment or text != token, respelled)
