"""The one table reader: CSV, TSV, JSON Lines, Parquet and workbooks, in batches."""

import json
import lzma
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from pathlib import Path

from hedgerow.data.delimited import read_delimited
from hedgerow.data.header import from_rows
from hedgerow.data.json_lines import read_json_lines
from hedgerow.data.limits import (
    LONGEST_LINE,
    MB,
    allowance,
    batched,
    check_width,
    too_long,
)
from hedgerow.data.rows import Table
from hedgerow.data.strings import listed, printable
from hedgerow.data.text import UNPACKERS, inner_suffix, standard_input
from hedgerow.errors import UserError, first_line

Source = str | Path
PARQUET = (".parquet", ".pq")
JSON_LINES = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
DAMAGE = (OSError, EOFError, UnicodeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError)


class NoRows(UserError):
    """A file that is empty, or has only a header."""


def _workbook(path: Path, wanted: tuple[str, ...]) -> Iterator[Table]:
    import python_calamine  # noqa: F401  # a slim install lacks it, which the program could not say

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


def _batches(source: Source, wanted: tuple[str, ...], encoding: str | None) -> Iterator[Table]:
    if source == "-":
        return (Table({"text": lines}) for lines in batched(standard_input(encoding), len))
    if not (path := Path(source)).exists():
        raise UserError(f"there is no file {path}.")
    suffix = inner_suffix(path)
    if suffix in (".tar", ".tgz") or path.suffix.lower() in UNPACKERS and suffix in PARQUET + WORKBOOKS:
        raise UserError(f"{path} is not a compressed text file: unpack it first.")
    if suffix in PARQUET:
        from hedgerow.data.parquet import read_parquet

        return read_parquet(path, encoding)
    if suffix in JSON_LINES:
        return read_json_lines(path, encoding)
    return _workbook(path, wanted) if suffix in WORKBOOKS else read_delimited(path, wanted, encoding)


def read_batches(
    source: Source, wanted: tuple[str, ...] = (), encoding: str | None = None
) -> Iterator[Table]:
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


def read_table(source: Source, wanted: tuple[str, ...] = (), encoding: str | None = None) -> Table:
    """All of a file's batches as one table."""
    batches = read_batches(source, wanted, encoding)
    if Path(source).suffix.lower() in PARQUET:
        from hedgerow.data.parquet import joined

        return joined(Path(source), batches)
    tables = list(batches)
    return Table(
        {name: [own for table in tables for own in table.values(name)] for name in tables[0].columns}
    )
