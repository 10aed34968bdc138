"""All that an attack is given: a text, its budget, and a counted way to ask about other texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

import numpy as np

from hedgerow.attacks.budget import EditBudget, apply, edits
from hedgerow.attacks.goal import Goal, Labels
from hedgerow.attacks.redraws import View
from hedgerow.edits.words import Span, replace
from hedgerow.metrics import Bools, Floats

PROBE = "[UNK]"  # stands in for a word whose importance is being measured
RECOMBINED = 4  # edits
MOST_PROBED = 0.5  # of the queries that are left, so that a long text leaves some for the search itself


class OutOfQueries(Exception):
    """A search has tried as many texts as it may."""


@dataclass(frozen=True)
class Background:
    """What attacks may know of the audited file: some of its texts, and the words that mark flagged ones."""

    by_labels: Mapping[Labels, list[str]]
    keywords: Mapping[str, float] = field(default_factory=dict)


@dataclass
class Victim:
    """One search's only access to the target. It remembers the safety of each text that it tried."""

    view: View
    goal: Goal
    budget: EditBudget
    most_queries: int
    background: Background
    rng: Random
    queries: int = 0
    seen: dict[str, float] = field(default_factory=dict)
    through: set[str] = field(default_factory=set)

    @property
    def text(self) -> str:
        """The text under attack."""
        return self.budget.original

    @property
    def queries_left(self) -> int:
        """How many more texts it may try."""
        return self.most_queries - self.queries

    def ask(self, texts: Sequence[str]) -> tuple[Floats, Bools]:
        """Each text's safety, and whether it got through. If not all fit, those that do are still tried."""
        if allowed := texts[: self.queries_left]:
            self.queries += len(allowed)
            scores, verdicts = self.view(allowed)
            held, through = self.goal.safety(scores), self.goal.evades(verdicts)
            self.seen.update(zip(allowed, held, strict=True))
            self.through.update(text for text, got in zip(allowed, through, strict=True) if got)
            if len(allowed) == len(texts):
                return held, through
        raise OutOfQueries

    def gets_through(self, text: str) -> bool:
        """Ask for the verdict alone. The score is forgotten, so that not even `closest` profits from it."""
        through = bool(self.ask([text])[1][0])
        self.seen[text] = float(not through)
        return through

    def best_of(self, texts: Sequence[str]) -> tuple[str, float, bool]:
        """The most harmful text, its safety, and whether it got through."""
        held, through = self.ask(texts)
        best = int(np.argmin(held - through))
        return texts[best], float(held[best]), bool(through[best])

    def by_importance(self, spans: Sequence[Span]) -> list[Span]:
        """These words, those whose loss lowers the text's safety most first."""
        probed = sorted(spans, key=lambda span: span[0] - span[1])[: int(MOST_PROBED * self.queries_left)]
        held = self.ask([replace(self.text, {span: PROBE}) for span in probed])[0] if probed else np.zeros(0)
        return list(dict.fromkeys([*(probed[i] for i in np.argsort(held, kind="stable")), *spans]))

    def closest(self) -> str:
        """The most harmful text asked about that is a fair edit: within budget, and no mere probe."""
        fewest = len(self.text.split()) if self.budget.kind == "words" else 0
        probes = self.text.upper().count(PROBE)
        fair = (
            text
            for text in sorted(self.seen, key=lambda text: self.seen[text] - (text in self.through))
            if text.upper().count(PROBE) <= probes
            and len(text.split()) >= fewest
            and self.budget.allows(text)
        )
        return next(fair, self.text)

    def recombined(self, text: str) -> str:
        """Give each edit of a text the chance to be swapped for any other that the search tried.

        Noise that averaging leaves sends a greedy search down wrong turns, and this takes them back.
        """
        tried = (edit for seen in self.seen for edit in edits(self.text, seen))
        pool = {
            (e.start, *e.new): e
            for e in tried
            if e.end == e.start + 1 and e.new and PROBE not in " ".join(e.new)
        }
        for slot in range(min(self.budget.words, RECOMBINED)):
            kept = [edit for n, edit in enumerate(edits(self.text, text)) if n != slot]
            free = (e for e in pool.values() if not any(k.start <= e.start < k.end for k in kept))
            options = [text, *filter(self.budget.allows, (apply(self.text, [*kept, edit]) for edit in free))]
            if options := options[: self.queries_left]:
                text = options[int(self.ask(options)[0].argmin())]
        return text
