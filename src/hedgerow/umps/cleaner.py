"""Cleaning a whole text: which of its words to look at, and which to leave alone."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from hedgerow.umps import lexicon, spacing, words
from hedgerow.umps.characters import fold, reveal

MOST_PASSES = 6
SUSPICIOUS = 2  # restored words, from which on the rest of a text is trusted less
ADDRESS = re.compile(
    r"://|^\W?www\.|\w@[\w-]{1,63}\.\w|\w\.(?:com|org|net|io|co|ly)\b|^\W?#|@\w{0,30}_", re.I
)
_MARKS = r"\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20df\u200c\u200d"
_ENCLOSED = r"\u24b6-\u24e9\U0001f130-\U0001f189"
_LETTER = rf"[^\W_]|[@$!|+*¡€£¢{_MARKS}{_ENCLOSED}]"
WORD = re.compile(rf"(?:{_LETTER})+(?:['’](?:t|ll|re|ve|d|m)\b)?")
SPACE = re.compile(r"(\s+)")
LATIN = re.compile("[a-zA-Z]")


class Token(NamedTuple):
    """What a stretch of text between spaces becomes."""

    english: str  # in English text
    foreign: str  # in other text, where only what no language spells is undone
    unknown: bool
    fragment: bool = False  # whether it may be half of a word


class Umps:
    """`protected` words are never changed, and `substitutions` are made before anything else."""

    def __init__(self, protected: Iterable[str] = (), substitutions: Mapping[str, str] | None = None) -> None:
        self.substitutions = {old.lower(): new for old, new in (substitutions or {}).items()}
        replacements = " ".join(self.substitutions.values()).lower().split()
        self.protected = frozenset(word.lower() for word in (*protected, *replacements))
        longest_first = sorted(self.substitutions, key=len, reverse=True)
        choices = "|".join(map(re.escape, longest_first))
        self._custom = re.compile(rf"(?<!\w)(?:{choices})(?!\w)", re.I) if choices else None
        self._token = lru_cache(maxsize=200_000)(self._read)
        self._suspect = lru_cache(maxsize=50_000)(self._read_with_suspicion)

    def __call__(self, text: str) -> str:
        cleaned = self._settle(text)
        if cleaned == text or len(set(cleaned.split()) - set(reveal(text).split())) < SUSPICIOUS:
            return cleaned
        return (
            cleaned
            if _is_foreign(cleaned)
            else self._settle(" ".join(map(self._suspected, cleaned.split(" "))))
        )

    def _settle(self, text: str) -> str:
        """Undoing one disguise can uncover another."""
        for _ in range(MOST_PASSES):
            text, before = self._pass(text), text
            if text == before:
                break
        return text

    def _suspected(self, token: str) -> str:
        return self._suspect(token) if len(token) <= words.LONGEST else token

    def _read_with_suspicion(self, token: str) -> str:
        word = token.rstrip(".,!?")
        if not (word.isalpha() and word.isascii()) or word in self.protected or word in lexicon.foreign():
            return token
        return words.restore(word, suspicious=True).word + token[len(word) :]

    def unknown_words(self, cleaned: str) -> int:
        return sum(self._look_up(token).unknown for token in cleaned.split())

    def _look_up(self, token: str) -> Token:
        return self._token(token) if len(token) <= 2 * words.LONGEST else self._read(token)

    def _pass(self, text: str) -> str:
        text = reveal(text)
        if self._custom:
            text = self._custom.sub(lambda m: self.substitutions.get(m[0].lower(), m[0]), text)
        text = spacing.join_letters(text)
        tokens = text.split(" ")
        read = list(map(self._look_up, tokens))
        doubtful = [
            i for i, token in enumerate(read) if token.unknown or token.fragment or token.english != tokens[i]
        ]
        if not doubtful:
            return text
        joined = tokens.copy()
        spacing.join_halves(joined, doubtful, self.protected)
        if joined == tokens and all(read[i].english == tokens[i] for i in doubtful):
            return text
        if _is_foreign(text):
            return " ".join(token.foreign for token in read)
        return " ".join(self._look_up(token).english for token in joined if token != spacing.JOINED)

    def _read(self, token: str) -> Token:
        if (token.islower() or token.istitle()) and token.isascii() and words.is_common(token):
            return Token(token, token, False, token.islower() and words.is_doubtful(token))
        if len(parts := SPACE.split(token)) > 1 and not token.isspace():
            english, foreign, doubts, _ = zip(*map(self._look_up, parts), strict=True)
            return Token("".join(english), "".join(foreign), any(doubts))
        if ADDRESS.search(token) or token.lower() in self.protected:
            return Token(token, token, False)
        found = {word: self._restore(word) for word in WORD.findall(token)}
        unknown = any(w.isalpha() and not words.is_word(w) for w in found.values())
        if all(word == restored for word, restored in found.items()):
            return Token(token, token, unknown, token.islower() and token.isalpha())
        return Token(
            WORD.sub(lambda m: found[m[0]], token),
            WORD.sub(lambda m: m[0] if _could_be_spelling(m[0]) else found[m[0]], token),
            unknown,
        )

    def _restore(self, word: str) -> str:
        """Signs at either end may be punctuation (`wow!`, `*sigh*`) or letters (`!diot`, `f***`)."""
        core = word.strip("!|+*¡")
        if not core or core.lower() in self.protected or "'" in word or "’" in word:
            return word
        if core[0] == "@":  # a mention, unless it plainly spells a word
            spelled = words.restore(core).word
            rest_is_word = len(core) > 3 and words.is_word(core[1:])
            mention = rest_is_word or len(spelled) != len(core) or not spelled.islower()
            return word if mention else word.replace(core, spelled)
        spans = [core, word.rstrip("!"), word.rstrip("!*")]
        if word.endswith("**") and not word.startswith("*") and len(core) < 3:
            spans = [word]
        elif len(core) > 3 and words.is_common(core):
            spans = [core]
        best, span = max(((words.restore(s), s) for s in dict.fromkeys(spans)), key=lambda c: c[0].score)
        if best.word == span or ((len(span) > 4 or not span.isascii()) and span.lower() in lexicon.foreign()):
            return word
        return word.replace(span, best.word, 1)


def _could_be_spelling(word: str) -> bool:
    """Whether some language might write this: letters of one script, none three times running."""
    word = word.strip("!¡")
    if not LATIN.search(word):
        return max(word, default="") < "\u1d00" or "*" in fold(word)
    latin = all(c < "\u0370" or "\u1e00" <= c < "\u1f00" for c in word)
    return latin and (word.isalpha() or word[-1].isdigit() or any("\u0300" <= c <= "\u0328" for c in word))


def _is_foreign(text: str) -> bool:
    english = foreign = 0.0
    for word in re.findall(r"[^\W\d_]+", text.lower()):
        if len(word) == 1 and word.isascii():
            continue
        if word in lexicon.foreign():
            foreign += len(word) > 2 or 0.5
        elif words.is_word(word if word.isascii() or not _could_be_spelling(word) else fold(word)):
            english += 1
        elif not word.isascii() and not words.is_word(fold(word)):
            foreign += 1 if not LATIN.search(word) else 0.5
    return foreign >= 1 and foreign >= 0.7 * english


def vocabulary(texts: Iterable[str]) -> list[str]:
    """Words to protect: those that several of the texts use and that would otherwise be changed."""
    uses = Counter(word for text in set(texts) for word in set(re.findall(r"\b[^\W\d_]+\b", text)))
    total: Counter[str] = Counter()
    for word, count in uses.items():
        total[word.lower()] += count
    plain = (
        w for w in uses if total[w.lower()] > 1 and _could_be_spelling(w) and not lexicon.TRIPLE.search(w)
    )
    return sorted({word.lower() for word in plain if words.restore(word).word.lower() != word.lower()})


@cache
def _default() -> Umps:
    return Umps()


def clean(text: str) -> str:
    """What UMPS makes of a text, with no bundle's vocabulary to help."""
    return _default()(text)
