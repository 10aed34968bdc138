"""The parts of a text that alarm the screen, and how it reads them."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from hedgerow.metrics import Floats
from hedgerow.runtime.lines import Lines
from hedgerow.runtime.reading import Reader
from hedgerow.runtime.screening import ROUNDING
from hedgerow.umps.characters import decode_entities, valid_unicode

Range = tuple[int, int]  # of characters
MOST_SPANS = 20  # for each label
CLEARLY = 0.5  # logits by which another reading must be more alarming


@dataclass(frozen=True)
class Span:
    """A part of a text that decided its verdict.

    Attributes:
        start: Where it begins in the text as it was given, in characters.
        end: Where it ends, so that `text[start:end]` is the part.
        text: The part as it was written.
        read_as: What hedgerow took it to say.
        label: The label that it speaks for.

    Example:
        >>> classifier.explain(["Nice photos. You xxmoronxx."])[0].spans
        [Span(start=17, end=27, text='xxmoronxx.', read_as='moron', label='abusive')]
    """

    start: int
    end: int
    text: str
    read_as: str
    label: str


def word_ranges(text: str) -> list[Range]:
    """Of what stands between spaces."""
    return [word.span() for word in re.finditer(r"\S+", text)]


def alarming_ranges(reader: Reader, text: str, alarm: int) -> Iterator[Range]:
    """From left to right, the shortest runs of words that the screen is sure of on their own.

    More words never lower an alarm, so each end of a run can be found by bisection.
    """
    assert reader.rule
    words, bar, first = word_ranges(text), reader.rule.bounds[1][alarm] - ROUNDING, 0

    def is_sure(start: int, stop: int) -> bool:
        return bool(reader.screen_scores([text[words[start][0] : words[stop - 1][1]]])[0, alarm] >= bar)

    for _ in range(MOST_SPANS):
        reach = 1  # which doubles, so that a long text is read about once and not once for each run
        while first + reach < len(words) and not is_sure(first, first + reach):
            reach *= 2
        stops = range(first + reach // 2 + 1, min(first + reach, len(words)) + 1)
        if (place := bisect_left(stops, True, key=partial(is_sure, first))) == len(stops):
            return
        stop = stops[place]
        start = stop - 1 - bisect_left(range(stop - 1, first, -1), True, key=partial(is_sure, stop=stop))
        yield words[start][0], words[stop - 1][1]
        first = stop


def _plain_alarms(reader: Reader, texts: Sequence[str]) -> Floats:
    assert reader.screen
    every = reader.screen.lines.words(texts)
    lines = [Lines([b"".join(word.plain for word in words)], [], "") for words in every]
    return reader.screen(lines).scores[:, : reader.screen.count].max(1)


def read_as(reader: Reader, part: str) -> str:
    """What UMPS makes of it, with a watched word in place of any odd one where that is more alarming."""
    best = " ".join(reader.clean(part).split())
    if not (reader.screen and reader.screen.count):
        return best
    watch, [words] = reader.screen.lines.watch, reader.screen.lines.words([part])
    lettered = [word for word in words if word.letters]
    changes = [
        (" ".join(word.cleaned for word in lettered[start:end]), [match.word])
        for start, end, match in watch.joined(*zip(*((w.letters, w.ordinary) for w in lettered), strict=True))
    ] if lettered else []  # fmt: skip
    for written, word in zip(part.split(), words, strict=True):
        if not word.ordinary and (found := watch.readings(decode_entities(written), word.cleaned)):
            changes.append((word.cleaned, [found] if isinstance(found, str) else [one.word for one in found]))
    for old, news in changes:
        options = [best, *(best.replace(old, new, 1) for new in news)]
        alarms = _plain_alarms(reader, options)
        best = options[alarms.argmax()] if alarms.max() > alarms[0] + CLEARLY else best
    return best


@dataclass(frozen=True)
class Question:
    """Asks for a text's spans for one label: these `ranges`, or else those that raise this `alarm`."""

    text: str
    label: str
    ranges: Sequence[Range] = ()
    alarm: int | None = None

    def answer(self, reader: Reader) -> list[Span]:
        """Each with how it is read."""
        ranges = self.ranges if self.alarm is None else alarming_ranges(reader, self.text, self.alarm)
        return [
            Span(start, end, part := valid_unicode(self.text[start:end]), read_as(reader, part), self.label)
            for start, end in ranges
        ]
