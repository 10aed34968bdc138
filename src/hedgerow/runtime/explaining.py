"""Why a text got its verdict: the screen's spans where it is sure, or else the words that count most."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Protocol

import numpy as np

from hedgerow.metrics import Floats
from hedgerow.runtime.bundle import BundleInfo
from hedgerow.runtime.inference import Backend, Outcome, classify, screen_scores
from hedgerow.runtime.spans import Question, Range, Span, word_ranges

MOST_PARTS, MOST_ROUNDS = 16, 3  # of a text that are left out in turn, and times that one is divided again
MOST_KEPT, KEPT_SHARE = 3, 0.5  # parts, and of the largest loss


class ExplainingBackend(Backend, Protocol):
    """One that can also ask the screen for spans."""

    async def spans(self, questions: Sequence[Question]) -> list[list[Span]]:
        """The answer to each."""


def _parts(text: str, within: Range) -> list[Range]:
    words = [word for word in word_ranges(text) if within[0] <= word[0] < within[1]]
    edges = np.linspace(0, len(words), min(len(words), MOST_PARTS) + 1).round().astype(int).tolist()
    return [(words[first][0], words[stop - 1][1]) for first, stop in pairwise(edges)]


def _merged(text: str, ranges: Sequence[Range]) -> list[Range]:
    merged: list[Range] = []
    for start, end in sorted(ranges):
        touches = merged and not text[merged[-1][1] : start].strip()
        merged.append((merged.pop()[0] if touches else start, end))
    return merged


async def _by_leaving_out(
    backend: Backend, info: BundleInfo, asked: Sequence[tuple[str, int]], version: int
) -> list[list[Range]]:
    """For each text and label, the words whose loss costs it most. A long text is narrowed down in rounds."""
    # One version with no noise, so that each variant's own draw does not pass for the effect of a word.
    steady, rule = replace(info, routing=replace(info.routing, policy="vote")), info.routing.rule
    found = [[(0, len(text))] for text, _ in asked]
    waiting = list(range(len(asked)))

    def margins(logits: Floats, label: int) -> Floats:
        return rule.safety_margin(logits, [label] if rule.multi_label else rule.safe_labels([label]))

    for _ in range(MOST_ROUNDS):
        parts = {row: _parts(asked[row][0], found[row][0]) for row in waiting}
        variants = [
            asked[row][0][:start] + asked[row][0][end:]
            for row in waiting
            for start, end in [(0, 0), *parts[row]]
        ]
        if not variants:
            break
        logits, waiting = (await classify(backend, steady, variants, live=[version])).verdicts.logits, []
        for row, own in parts.items():
            (text, label), mine, logits = asked[row], logits[: len(own) + 1], logits[len(own) + 1 :]
            losses = (values := margins(mine, label))[0] - values[1:]
            order = np.argsort(-losses, kind="stable")[:MOST_KEPT].tolist()
            found[row] = [
                own[n] for n in order if n == order[0] or losses[n] > KEPT_SHARE * abs(losses.max())
            ]
            if own and len(own) == MOST_PARTS and len(text[slice(*found[row][0])].split()) > 1:
                waiting.append(row)
    return [_merged(text, own) for (text, _), own in zip(asked, found, strict=True)]


async def explain(
    backend: ExplainingBackend, info: BundleInfo, texts: Sequence[str], outcome: Outcome, version: int = 0
) -> list[list[Span]]:
    """Each text's spans, for each flagged label that holds or, in a bundle with none, for each that does."""
    rule, screen = info.routing.rule, info.routing.screen
    holds = outcome.verdicts.holds & (np.isin(np.arange(len(info.labels)), rule.flagged) | (not rule.flagged))
    sure = screen(screen_scores(outcome.readings)).sure if screen and rule.flagged and texts else None
    questions, unsure = {}, []
    for row, label in np.argwhere(holds).tolist():
        alarm = rule.flagged.index(label) if rule.multi_label and rule.flagged else 0
        if sure is not None and sure[row, alarm]:
            questions[row, label] = Question(texts[row], info.labels[label], alarm=alarm)
        else:
            unsure.append((row, label))
    found = await _by_leaving_out(backend, info, [(texts[row], label) for row, label in unsure], version)
    for (row, label), ranges in zip(unsure, found, strict=True):
        questions[row, label] = Question(texts[row], info.labels[label], ranges)
    spans: list[list[Span]] = [[] for _ in texts]
    for (row, _), own in zip(questions, await backend.spans(list(questions.values())), strict=True):
        spans[row] += own
    return [sorted(own, key=lambda span: (span.start, span.end, span.label)) for own in spans]
