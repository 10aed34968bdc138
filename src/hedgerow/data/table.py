"""The one table reader: CSV, TSV, JSON Lines, Parquet and workbooks, in batches."""

import json
import lzma
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from hedgerow.data.arrays import listed, printable, string_array
from hedgerow.data.delimited import read_delimited
from hedgerow.data.header import from_rows, named
from hedgerow.data.json_lines import read_json_lines
from hedgerow.data.limits import (
    BATCH_ROWS,
    LONGEST_LINE,
    MB,
    allowance,
    batched,
    check_expansion,
    check_width,
    too_long,
)
from hedgerow.data.text import UNPACKERS, codec, inner_suffix, standard_input
from hedgerow.errors import UserError, first_line

Source = str | Path
PARQUET = (".parquet", ".pq")
JSON_LINES = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
BINARY = (pa.binary(), pa.large_binary(), pa.binary_view())
DAMAGE = (OSError, EOFError, UnicodeError, pa.ArrowException, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
PARQUET_STEP = 64  # rows; a long text that Parquet stores once is copied into every row that has it


class NoRows(UserError):
    """A file that is empty, or has only a header."""


def _decoded(column: pa.ChunkedArray, encoding: str) -> pa.Array | pa.ChunkedArray:
    if getattr(column.type, "value_type", column.type) not in BINARY or pa.types.is_nested(column.type):
        return column
    return string_array([value if value is None else value.decode(encoding) for value in column.to_pylist()])


def _parquet(path: Path, encoding: str | None) -> Iterator[pa.Table]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        about = file.metadata
        check_width(path, len(file.schema_arrow))
        unpacked = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        check_expansion(path, max(unpacked, about.num_rows))
        steps = file.iter_batches(PARQUET_STEP, use_threads=False)
        for batches in batched(steps, pa.RecordBatch.get_total_buffer_size, BATCH_ROWS // PARQUET_STEP):
            for batch in batches:
                for name, column in zip(batch.column_names, batch.columns, strict=True):
                    cells = column.to_pylist() if column.get_total_buffer_size() > LONGEST_LINE else ()
                    if any(isinstance(cell, str | bytes) and len(cell) > LONGEST_LINE for cell in cells):
                        raise too_long(f'a cell in column "{printable(name)}" of {path}')
            table = pa.Table.from_batches(batches)
            columns = [_decoded(c, codec(encoding)) for c in table.columns] if encoding else table.columns
            yield named(columns, table.column_names)


def _workbook(path: Path, wanted: tuple[str, ...]) -> Iterator[pa.Table]:
    memory = 256 * MB + 2 * allowance(path, 0)
    program = [sys.executable, "-P", str(Path(__file__).with_name("sheets.py")), str(path), str(memory)]
    done = subprocess.run(program, stdin=subprocess.DEVNULL, capture_output=True)
    if b"MemoryError" in done.stderr or b"memory allocation" in done.stderr:
        raise UserError(
            f"{path} needs more than {memory // MB} MB to open, too much for its size: "
            "delete any stray cell far from the table, or save it as CSV."
        )
    sheets = "it is damaged" if done.returncode else json.loads(done.stdout)
    if isinstance(sheets, str):
        raise UserError(f"{path} cannot be read as a workbook ({printable(sheets, 200)}): save it as CSV.")
    if len(sheets) > 1:
        raise UserError(f"{path} has several sheets ({listed(list(sheets))}): hide all but the one to read.")
    for rows in sheets.values():
        if any(len(cell) > LONGEST_LINE for row in rows for cell in row):
            raise too_long(f"a cell of {path}")
        check_width(path, len(rows[0]))
        yield from_rows(rows, wanted)


def _batches(source: Source, wanted: tuple[str, ...], encoding: str | None) -> Iterator[pa.Table]:
    if source == "-":
        return (named([string_array(lines)], ["text"]) for lines in batched(standard_input(encoding), len))
    if not (path := Path(source)).exists():
        raise UserError(f"there is no file {path}.")
    suffix = inner_suffix(path)
    if suffix in (".tar", ".tgz") or path.suffix.lower() in UNPACKERS and suffix in PARQUET + WORKBOOKS:
        raise UserError(f"{path} is not a compressed text file: unpack it first.")
    if suffix in PARQUET:
        return _parquet(path, encoding)
    if suffix in JSON_LINES:
        return read_json_lines(path, encoding)
    return _workbook(path, wanted) if suffix in WORKBOOKS else read_delimited(path, wanted, encoding)


def read_batches(
    source: Source, wanted: tuple[str, ...] = (), encoding: str | None = None
) -> Iterator[pa.Table]:
    """At least one table of at least one row. `wanted` are column names that the user gave."""
    empty = True
    try:
        for batch in _batches(source, wanted, encoding):
            if len(batch):
                empty = False
                yield batch
    except DAMAGE as error:
        raise UserError(f"cannot read {source}: {printable(first_line(error), 200)}.") from error
    if empty:
        raise NoRows(f"{'standard input' if source == '-' else source} has no rows.")


def read_table(source: Source, wanted: tuple[str, ...] = (), encoding: str | None = None) -> pa.Table:
    """All of a file's batches as one table."""
    batches, size = [], 0
    for batch in read_batches(source, wanted, encoding):
        batches.append(batch)
        if Path(source).suffix.lower() in PARQUET:
            check_expansion(Path(source), size := size + batch.nbytes, 256 * MB)
    return pa.concat_tables(batches)
