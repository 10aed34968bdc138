"""From raw texts to the tokens that a model reads."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from tokenizers import Tokenizer

from hedgerow.runtime.tokens import tokenize
from hedgerow.umps import Umps
from hedgerow.umps.characters import valid_unicode
from hedgerow.umps.symbols import drop_emoji, name_emoji

WARM_UP = (
    "the wrod in my h*use is f**king stu🔥pid, sooo ex traordinary",
    "mit der recieved",
    "a glo tto",
    "unaccomodatingly",
    "löser 🙂",
)


@dataclass(frozen=True)
class Reading:
    """A text after UMPS, and the token ids of each window that the versions score for it."""

    cleaned: str
    windows: list[list[int]]


class Reader:
    """With `flagged`, a text with emoji is read without them too, so that their names cannot pad it."""

    def __init__(self, tokenizer: Tokenizer, umps: Umps | None, flagged: bool = False) -> None:
        self.tokenizer, self.umps, self.flagged = tokenizer, umps, flagged
        special = [token.content for token in tokenizer.get_added_tokens_decoder().values() if token.special]
        self._special = re.compile("|".join(f"(?=(?i:{re.escape(token)}))." for token in special) or "(?!)")
        self._special_starts = {token[0] for token in special}

    def loaded(self) -> "Reader":
        """Load the word lists now. Each would otherwise wait for the first text that needs it."""
        self(WARM_UP)
        return self

    def clean(self, text: str) -> str:
        """What UMPS makes of a text. A plain bundle has no UMPS."""
        return self.umps(text) if self.umps else valid_unicode(text)

    def model_input(self, cleaned: str) -> str:
        """Emoji become their names, and a typed `[SEP]` is broken up so that it stays text."""
        if any(start in cleaned for start in self._special_starts):
            cleaned = self._special.sub(r"\g<0> ", cleaned)
        return name_emoji(cleaned)

    def __call__(self, texts: Iterable[str]) -> list[Reading]:
        """Clean and tokenise each text."""
        cleaned = list(map(self.clean, texts))
        windows = tokenize(self.tokenizer, list(map(self.model_input, cleaned)))
        if self.flagged and self.umps:
            bare = {
                row: rest for row, text in enumerate(cleaned) if (rest := drop_emoji(text)) != text and rest
            }
            again = tokenize(self.tokenizer, list(map(self.model_input, bare.values()))) if bare else []
            for row, more in zip(bare, again, strict=True):
                windows[row] += more
        return list(map(Reading, cleaned, windows))
