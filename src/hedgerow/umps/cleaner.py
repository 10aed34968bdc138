"""Cleaning a whole text: the order of the steps, and what its owner has ruled in or out."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

from hedgerow.umps import lexicon, markup, neighbours, spacing, tokens, words
from hedgerow.umps.blanks import resolve_blanks
from hedgerow.umps.characters import decode_entities, valid_unicode
from hedgerow.umps.direction import in_shown_order
from hedgerow.umps.tokens import Token

MOST_PASSES = 6
MOST_LAYERS = 3  # of entities and markup inside one another
LONGEST_REMEMBERED = 120
TOKEN = re.compile(r"\S+")
# No step but reading the token itself can change one of these: it has no markup, and no letters one by one.
SIMPLE = re.compile(
    r"""(?P<link>https?://[a-z.]+/[a-zA-Z\d]+[”…]?)"""
    r"""|["“'(]?[@#]?[a-zA-Z\d]+(?:['’_][a-zA-Z\d]+)?[.,:;!?"”…')]*"""
)
OPENING = re.compile(r"[&<\[](?=\S)|>(?=!)|!(?=<)")


def _phrases(phrases: Iterable[str]) -> re.Pattern[str] | None:
    """A pattern for any of the phrases, in any case, and not as part of a longer word."""
    choices = [
        r"(?<!\w)" * phrase[0].isalnum() + re.escape(phrase) + r"(?!\w)" * phrase[-1].isalnum()
        for phrase in sorted(filter(str.strip, set(phrases)), key=lambda phrase: (-len(phrase), phrase))
    ]
    return re.compile(f"({'|'.join(choices)})", re.IGNORECASE) if choices else None


class Umps:
    """Undoes disguised spelling. Call it with a text.

    `protected` words and phrases are never changed, in any letter case. Each of the `substitutions` is
    made once, after cleaning, so it applies to disguised forms of its word too. A training file's
    `vocabulary` is left alone as well, but may still be matched against a watch list.
    """

    def __init__(
        self,
        protected: Iterable[str] = (),
        substitutions: Mapping[str, str] | None = None,
        vocabulary: Iterable[str] = (),
    ) -> None:
        given, protected = dict(substitutions or {}), list(protected)
        self.owners = frozenset(word.casefold() for word in (*protected, *given))
        self.substitutions = {old.casefold(): new for old, new in given.items()}
        kept = {*protected, *vocabulary, *given, *given.values()}
        self.protected = frozenset(word.casefold() for word in kept)
        self._kept = _phrases(phrase for phrase in kept if not phrase.isalnum())
        # A replacement that is already there matches as itself, so `machine gun` gains no second `machine`.
        self._substituted = _phrases((*given, *given.values())) if given else None
        self._remembered = lru_cache(maxsize=200_000)(self._read)

    def __call__(self, text: str) -> str:
        """The text as a reader would take it."""
        text = self._settled(text)
        if self._substituted and (replaced := self._substituted.sub(self._substitute, text)) != text:
            return self._settled(replaced)
        return text

    def word(self, token: str) -> str:
        """The same for a text with no white space. Most words need none of the steps."""
        simple = len(token) <= LONGEST_REMEMBERED and not self.substitutions and SIMPLE.fullmatch(token)
        if simple and (simple["link"] or self._remembered(token).text == token):
            return token
        return self(token)

    def is_owners(self, token: str) -> bool:
        """Whether the owner has said how this word is read, by protecting it or by a substitution."""
        return bool(self.owners) and token.strip(string.punctuation).casefold() in self.owners

    def unknown_words(self, cleaned: str) -> int:
        """How many of a cleaned text's tokens hold a word that is not English."""
        return sum(token.unknown for token in self._look_up(cleaned.split(), {}))

    def _settled(self, text: str) -> str:
        long_tokens: dict[str, Token] = {}  # what the passes share, but is too big to keep
        spaced: dict[str, str] = {}
        for _ in range(MOST_PASSES):  # undoing one disguise can uncover another
            before = text
            if self._kept:
                parts = self._kept.split(self._shown(text, tags=False))
                parts[::2] = [self._pass(part, long_tokens, spaced) for part in parts[::2]]
                text = "".join(parts)
            else:
                text = self._pass(text, long_tokens, spaced)
            if text == before:
                break
        return text

    def _substitute(self, match: re.Match[str]) -> str:
        new = self.substitutions.get(match[0].casefold())
        if new is None:
            return match[0]
        text, (start, end) = match.string, match.span()
        touches_next = text[end : end + 1].isalnum() or (not match[0].isalnum() and match.re.match(text, end))
        return " " * text[start - 1 : start].isalnum() + new + " " * bool(touches_next)

    def _read(self, token: str) -> Token:
        return tokens.read(token, self.protected)

    def _look_up(self, written: list[str], long_tokens: dict[str, Token]) -> list[Token]:
        if max(map(len, written), default=0) <= LONGEST_REMEMBERED:
            return list(map(self._remembered, written))
        for token in written:
            if len(token) > LONGEST_REMEMBERED and token not in long_tokens:
                long_tokens[token] = self._read(token)
        return [long_tokens.get(token) or self._remembered(token) for token in written]

    def _layer(self, text: str, tags: bool) -> str:
        text = decode_entities(text)
        if not (text.isascii() and text.isprintable()):
            text = resolve_blanks(in_shown_order(valid_unicode(text)), self.protected)
        return markup.strip_tags(text) if tags else text

    def _shown(self, text: str, tags: bool = True) -> str:
        for _ in range(MOST_LAYERS):
            text, before = self._layer(text, tags), text
            if text == before:
                return text
        # Deeper layers are broken up, which bounds the work and leaves a second cleaning nothing new.
        return text if self._layer(text, tags) == text else self._layer(OPENING.sub(r"\g<0> ", text), tags)

    def _pass(self, text: str, long_tokens: dict[str, Token], spaced: dict[str, str]) -> str:
        text = spacing.join_letters(self._shown(text), self.protected, spaced)
        written = text.split()
        repaired = neighbours.choose(written, self._look_up(written, long_tokens), self.protected)
        if repaired != written:
            *spaces, last = TOKEN.split(text)
            text = "".join([space + new for space, new in zip(spaces, repaired, strict=True) if new]) + last
        return markup.strip_outer_emphasis(text)


def vocabulary(texts: Iterable[str]) -> list[str]:
    """Words to protect: those that several of the texts use and that would otherwise be changed."""
    uses = Counter(word for text in set(texts) for word in {w.strip("!") for w in tokens.WORD.findall(text)})
    total: Counter[str] = Counter()
    for word, count in uses.items():
        total[word.lower()] += count
    spelled = (w for w in uses if total[w.lower()] > 1 and w.isalpha() and max(w) < "\u0250")
    plain = (word for word in spelled if not lexicon.TRIPLE.search(word))
    return sorted({word.lower() for word in plain if words.restore(word).lower() != word.lower()})


@cache
def _default() -> Umps:
    return Umps()


def clean(text: str) -> str:
    """What UMPS makes of a text, with no bundle's vocabulary to help.

    Args:
        text: Any text. Its disguises are undone, and a word in doubt is left as written.

    Example:
        >>> hedgerow.clean("a t3rrible film")
        'a terrible film'
    """
    return _default()(text)
