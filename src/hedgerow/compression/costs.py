"""The time that a model of given widths takes, from a table that was measured once.

Timing each cut would make a seed's bundle depend on the machine. `scripts/measure_costs.py` writes the table.
"""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from hedgerow.training.transformer import Transformer

POOLED_SHARE = 0.08  # of a sublayer's time that is left where it computes only the pooled token
KEYS_AND_VALUES = 0.5  # of attention's time: the last one still needs these for every token


@cache
def _table(hidden: int) -> tuple[int, dict[str, Any]]:
    """The table of the nearest hidden size that was measured, and that size."""
    tables = json.loads(files(__package__).joinpath("costs.json").read_bytes())
    nearest = min(tables, key=lambda size: abs(np.log(int(size) / hidden)))
    return int(nearest), tables[nearest]


class Costs:
    """Microseconds a token, batched and in int8, for cuts of one model. Only their ratios matter."""

    def __init__(self, model: Transformer) -> None:
        hidden = model.token_embeddings.shape[1]
        measured, table = _table(hidden)
        self.fixed, self.attends = table["fixed"], np.array([s.attends for s in model.sublayers])
        self.curves = [
            (np.array([0, *map(int, own)]) * hidden / measured, np.array([0, *own.values()]))
            for own in (table["attention"], table["feed-forward"])
        ]

    def __call__(self, widths: Sequence[float] | np.ndarray) -> float:
        """An emptied sublayer costs nothing, and those after the last attention very little."""
        attention, feed_forward = (
            np.interp(widths, x, y) * np.maximum(1, np.divide(widths, x[-1])) for x, y in self.curves
        )
        each = np.where(self.attends, attention, feed_forward)
        last = np.flatnonzero(self.attends & (each > 0))[-1]
        pooling = (1 - POOLED_SHARE) * KEYS_AND_VALUES * each[last]
        return float(self.fixed + each[:last].sum() + pooling + POOLED_SHARE * each[last:].sum())
