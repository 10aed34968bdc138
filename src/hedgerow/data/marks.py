"""Cells that say whether one label holds: 0 and 1, true and false, yes and no, or raters' shares."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

WORDS = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
GAPS = frozenset(["", "na", "n/a", "#n/a", "nan", "null"])
NUMBER = re.compile(r"([-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*(%?)")
NOT_RATED = -1.0


def mark(cell: str) -> float | None:
    """A number from 0 to 1, `NOT_RATED`, NaN for a gap, or None for a cell that is none of these."""
    cell = unicodedata.normalize("NFKC", cell).strip().casefold()
    if cell in GAPS:
        return math.nan
    if not (number := NUMBER.fullmatch(cell)):
        return WORDS.get(cell)
    value = float(number[1].replace(",", ".")) / (100 if number[2] else 1)
    return value if 0 <= value <= 1 or value == NOT_RATED else None


def marks_in(cells: Iterable[str]) -> set[float]:
    """The different marks in a column, gaps aside, or none if it is no column of marks.

    A few odd cells do not make it another kind of column: they are mistakes, for the reader to point out.
    """
    counts, found, odd = Counter(cells), set(), 0
    filled = counts.total() - counts[""]
    for cell, count in counts.items():
        if (value := mark(cell)) is None:
            if (odd := odd + count) > max(filled >= 10, filled // 50):
                return set()
        elif not math.isnan(value):
            found.add(value)
    return found


def are_shares(marks: set[float]) -> bool:
    """Whether any mark lies between no and yes."""
    return any(0 < value < 1 for value in marks)
