"""A table in memory. Only Parquet needs Arrow, which is larger than all else that `predict` needs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

# A list, a NumPy array, a `Typed` or, from a Parquet file, an Arrow array.
Column = Any


@dataclass(frozen=True, eq=False)
class Kind:
    """Values that show a column's type. All of its batches share them."""

    values: Sequence[Any]


@dataclass(frozen=True)
class Typed:
    """One batch of a column whose type its own values may not show, such as when all are missing."""

    values: list[Any]
    kind: Kind

    def __len__(self) -> int:
        return len(self.values)


def values_of(column: Column) -> list[Any]:
    """As Python's own values."""
    if isinstance(column, list):
        return column
    if isinstance(column, Typed):
        return column.values
    return list(column.tolist() if isinstance(column, np.ndarray) else column.to_pylist())


@dataclass(frozen=True)
class Table:
    """Columns of one length, by name."""

    columns: Mapping[str, Column]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def column_names(self) -> list[str]:
        """From left to right."""
        return list(self.columns)

    def values(self, name: str) -> list[Any]:
        """One column's."""
        return values_of(self.columns[name])

    def select(self, names: Iterable[str]) -> Table:
        """These columns, in this order."""
        return Table({name: self.columns[name] for name in names})

    def take(self, rows: Sequence[int]) -> Table:
        """These rows, in this order."""
        return Table({name: list(map(self.values(name).__getitem__, rows)) for name in self.columns})
