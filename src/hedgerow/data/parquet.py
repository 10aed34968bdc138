"""Parquet, in both directions. A column that comes from one file keeps its type in another."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet

from hedgerow.data.header import named
from hedgerow.data.limits import (
    BATCH_ROWS,
    LONGEST_LINE,
    MB,
    MOST_COLUMNS,
    batched,
    check_expansion,
    check_width,
    too_long,
)
from hedgerow.data.rows import Column, Kind, Table, Typed, values_of
from hedgerow.data.strings import printable
from hedgerow.data.text import codec

BINARY = (pa.binary(), pa.large_binary(), pa.binary_view())
STEP = 64  # rows; a long text that Parquet stores once is copied into every row that has it


def _decoded(column: pa.ChunkedArray, encoding: str) -> Column:
    if getattr(column.type, "value_type", column.type) not in BINARY or pa.types.is_nested(column.type):
        return column
    texts = [value if value is None else value.decode(encoding) for value in column.to_pylist()]
    return pa.chunked_array([texts], pa.string())


def _batches(path: Path, encoding: str | None) -> Iterator[Table]:
    with pyarrow.parquet.ParquetFile(path) as file:
        about = file.metadata
        check_width(path, len(file.schema_arrow))
        unpacked = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        check_expansion(path, max(unpacked, about.num_rows))
        steps = file.iter_batches(STEP, use_threads=False)
        for batches in batched(steps, pa.RecordBatch.get_total_buffer_size, BATCH_ROWS // STEP):
            for batch in batches:
                for name, column in zip(batch.column_names, batch.columns, strict=True):
                    cells = column.to_pylist() if column.get_total_buffer_size() > LONGEST_LINE else ()
                    if any(isinstance(cell, str | bytes) and len(cell) > LONGEST_LINE for cell in cells):
                        raise too_long(f'a cell in column "{printable(name)}" of {path}')
            table = pa.Table.from_batches(batches)
            columns = [_decoded(c, codec(encoding)) for c in table.columns] if encoding else table.columns
            yield named(columns, table.column_names)


def read_parquet(path: Path, encoding: str | None) -> Iterator[Table]:
    """The file in batches. A damaged one raises `OSError`."""
    try:
        yield from _batches(path, encoding)
    except pa.ArrowException as error:
        raise OSError(str(error)) from error


def joined(path: Path, batches: Iterable[Table]) -> Table:
    """All of a file's batches as one table, unless they grow too large for its size."""
    tables, size = [], 0
    for batch in batches:
        tables.append(table := pa.table(batch.columns))
        check_expansion(path, size := size + table.nbytes, 256 * MB)
    whole = pa.concat_tables(tables)
    return named(whole.columns, whole.column_names)


def _has_empty_object(kind: pa.DataType) -> bool:
    inner = [kind.field(n).type for n in range(kind.num_fields)]
    return any(map(_has_empty_object, inner)) if inner else pa.types.is_struct(kind)


def _type_of(values: Sequence[Any]) -> pa.DataType | None:
    """None where Parquet has none, as for `{}` or a list of mixed values. Missing values count as texts."""
    try:
        kind = pa.array(values).type
    except pa.ArrowException, OverflowError:
        return None
    unknown = {pa.null(): pa.string(), pa.list_(pa.null()): pa.list_(pa.string())}
    return None if _has_empty_object(kind) else unknown.get(kind, kind)


@lru_cache(MOST_COLUMNS)
def _type_for(kind: Kind) -> pa.DataType | None:
    return _type_of(kind.values)


def _array(column: Column) -> pa.Array | pa.ChunkedArray:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    values = values_of(column)
    kind = _type_for(column.kind) if isinstance(column, Typed) else _type_of(values)
    if kind is not None:
        return pa.array(values, kind)
    return pa.array(
        [None if own is None else json.dumps(own, ensure_ascii=False) for own in values], pa.string()
    )


def as_stored(table: Table) -> pa.Table:
    """A column that Parquet has no type for is stored as JSON text."""
    return pa.table({name: _array(column) for name, column in table.columns.items()})


def write_parquet(tables: Iterable[Table], file: BinaryIO) -> None:
    """There must be at least one table."""
    first = next(rest := map(as_stored, tables))
    try:
        with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
            for table in chain([first], rest):
                writer.write_table(table)
    finally:
        _type_for.cache_clear()  # which would keep whole columns alive
