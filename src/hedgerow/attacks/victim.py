"""All that an attack is given: a text, its budget, and a counted way to ask about other texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np

from hedgerow.attacks.budget import EditBudget, apply, edits
from hedgerow.attacks.goal import Goal, Labels
from hedgerow.attacks.redraws import View
from hedgerow.metrics import Bools, Floats

PROBE = "[UNK]"  # stands in for a word whose importance is being measured
RECOMBINED = 4  # edits


class OutOfQueries(Exception):
    """A search has tried as many texts as it may."""


@dataclass(frozen=True)
class Background:
    """Texts of the audited file, besides the one under attack, for attacks that need some."""

    by_labels: Mapping[Labels, list[str]]
    learnt: dict[Any, Any] = field(default_factory=dict)  # what an attack keeps between examples


@dataclass
class Victim:
    """One search's access to the target, which remembers the safety of each text that it tried."""

    view: View
    goal: Goal
    budget: EditBudget
    most_queries: int
    background: Background
    rng: Random
    queries: int = 0
    seen: dict[str, float] = field(default_factory=dict)

    @property
    def text(self) -> str:
        """The text under attack."""
        return self.budget.original

    def ask(self, texts: Sequence[str]) -> tuple[Floats, Bools]:
        """Each text's safety, and whether it got through."""
        if self.queries >= self.most_queries:
            raise OutOfQueries
        self.queries += len(texts)
        scores, verdicts = self.view(texts)
        held = self.goal.safety(scores)
        self.seen.update(zip(texts, held, strict=True))
        return held, self.goal.evades(verdicts)

    def best_of(self, texts: Sequence[str]) -> tuple[str, float, bool]:
        """The most harmful text, its safety, and whether it got through."""
        held, through = self.ask(texts)
        best = int(np.argmin(held - through))
        return texts[best], float(held[best]), bool(through[best])

    def closest(self) -> str:
        """The most harmful text asked about that is a fair edit: within budget, and no mere probe."""
        fewest = len(self.text.split()) if self.budget.kind == "words" else 0
        fair = (
            text
            for text in sorted(self.seen, key=self.seen.__getitem__)
            if PROBE not in text.upper() and len(text.split()) >= fewest and self.budget.allows(text)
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
            text = options[int(self.goal.safety(self.view(options)[0]).argmin())]
        return text
