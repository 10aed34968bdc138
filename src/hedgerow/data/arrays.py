"""Python values as Arrow arrays, and back as text.

The usual columns are built from buffers, because `pyarrow.array` spends 0.3 s on importing pandas.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa


def _offsets(items: Sequence[Any]) -> pa.Buffer:
    return pa.py_buffer(np.cumsum([0, *map(len, items)], dtype=np.int32))


def _bits(flags: Any) -> pa.Buffer:
    return pa.py_buffer(np.packbits(np.asarray(flags, bool), bitorder="little"))


def string_array(values: Sequence[str | None]) -> pa.Array:
    """A column of texts."""
    encoded = [value.encode() if value else b"" for value in values]
    valid = _bits([value is not None for value in values]) if None in values else None
    buffers = [valid, _offsets(encoded), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def to_array(values: Any) -> pa.Array:
    """Any column. Lists that are all empty count as lists of texts, so that every batch has one type."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf":
        data = _bits(values) if values.dtype.kind == "b" else pa.py_buffer(np.ascontiguousarray(values))
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])
    values = list(values)
    if all(value is None or isinstance(value, str) for value in values):
        return string_array(values)
    if all(isinstance(value, bool) for value in values) or all(isinstance(value, float) for value in values):
        return to_array(np.array(values))
    if all(isinstance(value, list | tuple) and all(isinstance(v, str) for v in value) for value in values):
        items = string_array([item for value in values for item in value])
        buffers = [None, _offsets(values)]
        return pa.Array.from_buffers(pa.list_(pa.string()), len(values), buffers, children=[items])
    return pa.array(values)


def as_text(value: object) -> str:
    """A cell as text, with nothing as the empty string. Bytes that are not UTF-8 become surrogates."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, float):
        return "" if value != value else f"{value:.15g}"
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def printable(text: str, most: int = 60) -> str:
    """A user's text, short enough for a message and with no codes that a terminal would obey."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:most])
    return shown + "…" * (len(text) > most)


def listed(names: Sequence[str], most: int = 40) -> str:
    """The first few of a user's names, for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(printable, names[:most])) + more
