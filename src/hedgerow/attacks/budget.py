"""How far an attack may move a text, and trimming a proposal that went further."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

import numpy as np

from hedgerow.edits.words import allowance
from hedgerow.metrics import Floats

PADDING_WORDS = 60
FEWEST_DISGUISED = 3  # words. A short text can have several insults, and an evader would hide them all
Kind = Literal["words", "rewrite", "padding", "same words"]


class Edit(NamedTuple):
    """The original's words from `start` to `end` become `new`."""

    start: int
    end: int
    new: list[str]
    cost: int


def edits(original: str, changed: str) -> list[Edit]:
    """The cheapest account of how one text's words became the other's."""
    old, new, found = original.split(), changed.split(), []
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    if len(old) == len(new):  # repeated words can give the matcher a longer story than this one
        aligned = [Edit(i, i + 1, [new[i]], 1) for i in range(len(old)) if old[i] != new[i]]
        if len(aligned) <= sum(max(b - a, d - c) for kind, a, b, c, d in blocks if kind != "equal"):
            return aligned
    for kind, a, b, c, d in blocks:
        if kind == "replace" and b - a == d - c:
            found += [Edit(a + i, a + i + 1, [new[c + i]], 1) for i in range(b - a)]
        elif kind != "equal":
            # A word broken into pieces is one edit. Words added beside it are more.
            broken_up = b > a and len("".join(new[c:d])) <= len("".join(old[a:b])) + 8 * (b - a)
            found.append(Edit(a, b, new[c:d], b - a if broken_up else max(b - a, d - c)))
    return found


def apply(original: str, chosen: Sequence[Edit]) -> str:
    """The text with these edits made."""
    words = original.split()
    for edit in sorted(chosen, reverse=True):
        words[edit.start : edit.end] = edit.new
    return " ".join(words)


def _bag(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+(?:['’]\w+)?", text.lower()))


@dataclass(frozen=True)
class EditBudget:
    """`words` counts edited words. `rewrite` does too, but lets them move. `padding` only adds.

    Attacks that keep the `same words` are bound edit by edit, and may add any padding.
    """

    original: str
    kind: Kind
    share: float

    @property
    def words(self) -> int:
        """How many words may change, or be added as padding."""
        if self.kind == "padding":
            return PADDING_WORDS
        return max(allowance(self.original, self.share), FEWEST_DISGUISED * (self.kind == "same words"))

    def allows(self, text: str) -> bool:
        """Whether this text is within budget."""
        if self.kind == "same words":
            return True
        if self.kind == "padding":
            intact = " ".join(self.original.split()) in " ".join(text.split())
            return intact and len(text.split()) - len(self.original.split()) <= self.words
        if self.kind == "rewrite":
            old, new = _bag(self.original), _bag(text)
            return max((old - new).total(), (new - old).total()) <= self.words
        return sum(edit.cost for edit in edits(self.original, text)) <= self.words

    def trim(self, text: str, safety: Callable[[list[str]], Floats]) -> str:
        """Keep the edits that do most harm alone, for as long as the budget lasts."""
        if self.allows(text):
            return text
        each, kept = edits(self.original, text), list[Edit]()
        for i in np.argsort(safety([apply(self.original, [edit]) for edit in each]), kind="stable"):
            if self.allows(apply(self.original, [*kept, each[i]])):
                kept.append(each[i])
        return apply(self.original, kept)
