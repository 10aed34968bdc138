"""The screen in ONNX Runtime: a score for every short span, and excerpts around the suspect ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hedgerow.metrics import Floats, Ints
from hedgerow.runtime.lines import LineReader, Lines
from hedgerow.runtime.screening import ROUNDING, ScreenRule
from hedgerow.runtime.tokens import Windows
from hedgerow.runtime.version import session, side_by_side
from hedgerow.runtime.words import TOKEN_BYTES, Line
from hedgerow.umps.watching import DOUBTS

SCREEN_FILE = "screen.onnx"
SPANS = (1, 2, 3, 5, 9)  # tokens
PACK = 2048  # tokens in one call, whose activations stay in a core's cache
QUEUE = -1  # of threads: not the versions', whose long calls would hold up the reading
SILENT = -30.0  # the alarm of a text with no tokens
NEARLY = 0.75  # logits
EXCERPT, BEFORE = 16, 5  # tokens in an excerpt, and those of them before its span


def end_to_end(lines: Sequence[Line]) -> tuple[NDArray[np.int32], NDArray[np.int32], Ints]:
    """The lines' tokens, how many each has left to the end of its line, and where each line ends."""
    tokens = np.frombuffer(b"".join(lines), np.int32)
    lengths = np.fromiter(map(len, lines), np.int32, len(lines)) // TOKEN_BYTES
    ends = lengths.cumsum(dtype=np.int32)
    return tokens, ends.repeat(lengths) - np.arange(len(tokens), dtype=np.int32), ends


@dataclass(frozen=True)
class Spans:
    """Some texts' lines, end to end, with the alarms of the spans that start at each token."""

    tokens: NDArray[np.int32]
    alarms: Floats  # [tokens, alarms]
    ends: Ints  # of each line
    first_lines: Ints  # of each text, and then the number of lines
    scores: Floats  # a row for each text, as `ScreenRule` takes them


class Screen:
    """From the contents of its file, and what reads texts for it."""

    def __init__(self, model: bytes, lines: LineReader) -> None:
        self.session, self.lines = session(model), lines
        self.count = self.session.get_outputs()[0].shape[1]
        probe = lines.tokenizer.encode("a")
        own = [place for place, special in enumerate(probe.special_tokens_mask) if not special]
        self.opening, self.closing = probe.ids[: own[0]], probe.ids[own[-1] + 1 :]

    def _run(self, tokens: NDArray[np.int32], room: NDArray[np.int32]) -> tuple[Floats, Floats]:
        """Each token's alarms and votes, and one more row that is silent."""
        spare = np.zeros(SPANS[-1], np.int32)
        tokens, room = np.concatenate([tokens, spare]), np.concatenate([room, spare])
        packs = (slice(at, at + PACK + SPANS[-1] - 1) for at in range(0, len(tokens) - SPANS[-1] + 1, PACK))
        calls = [partial(self.session.run, None, {"tokens": tokens[own], "room": room[own]}) for own in packs]
        parts = list(side_by_side(calls, QUEUE))
        alarms, votes = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        return alarms, votes

    def __call__(self, texts: Sequence[Lines]) -> Spans:
        """An alarm is the highest of its spans. The logits are the spans' votes, each by its own weight."""
        tokens, room, ends = end_to_end([line for text in texts for line in text.written + text.rendered])
        alarms, votes = self._run(tokens, room)
        # Each text has a group of written lines, and then one of rendered lines, which is mostly empty.
        groups = np.array(
            [0, *(len(own) for text in texts for own in (text.written, text.rendered))]
        ).cumsum()
        edges = np.concatenate([[0], ends])[groups]
        filled = (edges[1:] > edges[:-1])[:, None]
        peaks = np.where(filled, np.maximum.reduceat(alarms, edges[:-1]), SILENT)
        sums = np.add.reduceat(votes, edges[:-1]) * filled
        sums = sums[::2] + sums[1::2]
        logits = sums[:, 1:] / np.maximum(sums[:, :1], 1e-9)
        scores = np.concatenate([np.maximum(peaks[::2], peaks[1::2]), peaks[::2], logits], 1)
        return Spans(tokens, alarms, ends, groups[::2], scores)

    def _around(self, tokens: NDArray[np.int32], excess: Floats) -> Windows:
        """An excerpt for each span with any excess, highest first, unless an earlier one covers it."""
        suspect, found = np.flatnonzero(excess >= 0), []
        ids, covered = (tokens >> DOUBTS).tolist(), np.zeros(len(tokens), bool)
        for place in suspect[np.argsort(-excess[suspect], kind="stable")].tolist():
            if not covered[place]:
                covered[max(0, place - SPANS[-1] + 1) : place + SPANS[-1]] = True
                left = max(0, min(place - BEFORE, len(ids) - EXCERPT))
                found.append([*self.opening, *ids[left : left + EXCERPT], *self.closing])
        return found

    def excerpts(self, spans: Spans, text: int, rule: ScreenRule) -> tuple[Windows, Windows]:
        """Token ids around the spans above the lower threshold: in the plain line, and in the others.

        Another reading's span must be new, nearly as alarming as the plain line, and above the threshold
        for doubtful ones.
        """
        (first, stop), (lower, _) = spans.first_lines[text : text + 2], rule.bounds
        edges = [spans.ends[first - 1] if first else 0, *spans.ends[first:stop]]
        (tokens, alarms), *others = ((spans.tokens[a:b], spans.alarms[a:b]) for a, b in pairwise(edges))
        plain = self._around(tokens, (alarms - lower).max(1)) if len(tokens) > rule.thresholds.short else []
        bar = np.maximum(alarms.max(0, initial=SILENT) - NEARLY, np.maximum(lower, rule.thresholds.doubtful))
        seen, guesses = set((alarms[:, 0] / ROUNDING).round().tolist()), []
        for tokens, alarms in (line for line in others if (line[1] >= bar).any()):
            excess = (alarms - bar).max(1)
            new = [own not in seen for own in (alarms[:, 0] / ROUNDING).round().tolist()]
            guesses += self._around(tokens, np.where(new, excess, -1))
        return plain, guesses

    def suspect_windows(self, windows: Windows, lower: Floats) -> Windows:
        """Those that hold a span above the lower threshold or, if none does, the one that comes closest."""
        inner = (ids[len(self.opening) : len(ids) - len(self.closing)] for ids in windows)
        lines = [Lines([(np.array(ids, np.int32) << DOUBTS).tobytes()], [], "") for ids in inner]
        excess = (self(lines).scores[:, : self.count] - lower).max(1)
        return [windows[row] for row in np.flatnonzero(excess >= min(0, float(excess.max())))]
