"""From raw texts to the tokens that a model reads."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from hedgerow.metrics import Floats
from hedgerow.runtime.lines import LineReader
from hedgerow.runtime.screen import Screen
from hedgerow.runtime.screening import ScreenRule
from hedgerow.runtime.tokens import Windows, tokenize
from hedgerow.umps import Umps
from hedgerow.umps.characters import valid_unicode
from hedgerow.umps.symbols import drop_emoji, name_emoji
from hedgerow.umps.watching import WatchList

SCREENED_TOGETHER, FEW_WINDOWS = 2048, 2
WARM_UP = (
    "the wrod in my h*use is f**king stu🔥pid, sooo ex traordinary",
    "mit der recieved",
    "a glo tto",
    "unaccomodatingly",
    "löser 🙂",
)


class Reading(NamedTuple):
    """What the screen and the versions need of a text. One that the screen decides has no windows."""

    cleaned: str  # by UMPS, which goes word by word where the screen needs no more
    windows: Windows
    scores: Sequence[float] = ()  # the screen's
    excerpts: Sequence[list[int]] = ()
    guesses: Sequence[list[int]] = ()  # excerpts of its other readings

    @property
    def pieces(self) -> Windows:
        """All that a version scores for it."""
        return [*self.windows, *self.excerpts, *self.guesses]


class Reader:
    """With `flagged`, a text with emoji is read without them too, so that their names cannot pad it.

    With a `screen` and its `rule`, only the texts that those leave open are read for the versions.
    """

    screen: Screen | None = None
    rule: ScreenRule | None = None

    def __init__(self, tokenizer: Tokenizer, umps: Umps | None, flagged: bool = False) -> None:
        self.tokenizer, self.umps, self.flagged = tokenizer, umps, flagged
        special = [token.content for token in tokenizer.get_added_tokens_decoder().values() if token.special]
        self._special = re.compile("|".join(f"(?=(?i:{re.escape(token)}))." for token in special) or "(?!)")
        self._special_starts = frozenset(token[0] for token in special)

    def line_reader(self, watch: WatchList) -> LineReader:
        """What reads texts for a screen with this watch list."""
        assert self.umps
        return LineReader(self.tokenizer, self.umps, self.model_input, watch)

    def loaded(self) -> Reader:
        """Load the word lists now. Each would otherwise wait for the first text that needs it."""
        self(WARM_UP, every=True)
        return self

    def clean(self, text: str) -> str:
        """What UMPS makes of a text. A plain bundle has no UMPS."""
        return self.umps(text) if self.umps else valid_unicode(text)

    def model_input(self, cleaned: str) -> str:
        """Emoji become their names, and a typed `[SEP]` is broken up so that it stays text."""
        if cleaned.isascii() and cleaned.isalnum():
            return cleaned
        if not self._special_starts.isdisjoint(cleaned):
            cleaned = self._special.sub(r"\g<0> ", cleaned)
        return name_emoji(cleaned)

    def whole(self, texts: Iterable[str]) -> list[Reading]:
        """Clean and tokenise each text, with no regard to the screen."""
        cleaned = list(map(self.clean, texts))
        windows = tokenize(self.tokenizer, list(map(self.model_input, cleaned)))
        if self.flagged and self.umps:
            bare = {
                row: rest for row, text in enumerate(cleaned) if (rest := drop_emoji(text)) != text and rest
            }
            again = tokenize(self.tokenizer, list(map(self.model_input, bare.values()))) if bare else []
            for row, more in zip(bare, again, strict=True):
                windows[row] += more
        return list(map(Reading, cleaned, windows, strict=True))

    def screen_scores(self, texts: Sequence[str]) -> Floats:
        """A row for each text, as a `ScreenRule` takes them."""
        assert self.screen
        starts = range(0, max(1, len(texts)), SCREENED_TOGETHER)
        return np.concatenate(
            [self.screen(self.screen.lines(texts[at : at + SCREENED_TOGETHER])).scores for at in starts]
        )

    def __call__(self, texts: Sequence[str], every: bool = False) -> list[Reading]:
        """With `every`, the texts that the screen decides are read for the versions too."""
        screen, rule = self.screen, self.rule
        if not (screen and rule):
            return self.whole(texts)
        spans = screen(lines := screen.lines(texts))
        screened, (lower, _), scores = rule(spans.scores), rule.bounds, spans.scores.tolist()
        readings = [Reading(own.cleaned, [], row) for own, row in zip(lines, scores, strict=True)]
        rows = np.flatnonzero(~screened.decided | every).tolist()
        whole = self.whole([texts[row] for row in rows]) if rows else []
        for row, (cleaned, windows, *_) in zip(rows, whole, strict=True):
            excerpts: tuple[Windows, Windows] = [], []
            if ((screened.alarms[row] >= lower) & ~screened.sure[row]).any():
                excerpts = screen.excerpts(spans, row, rule)
                if len(windows) > FEW_WINDOWS and rule.alarms_settle_the_rest:
                    windows = screen.suspect_windows(windows, lower)
            readings[row] = Reading(cleaned, windows, scores[row], *excerpts)
        return readings
