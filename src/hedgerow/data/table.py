"""The one table reader: CSV, TSV, JSON Lines, Parquet and xlsx, in batches."""

import csv
import json
import sys
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa

from hedgerow.data.delimited import ROWS, read_delimited
from hedgerow.data.header import from_rows
from hedgerow.errors import UserError, first_line

Source = str | Path


def _standard_input() -> Iterator[pa.Table]:
    with open(sys.stdin.fileno(), encoding="utf-8-sig", newline="\n", closefd=False) as lines:
        while chunk := [line.rstrip("\r\n") for line in islice(lines, ROWS)]:
            yield pa.table({"text": chunk})


def _parquet(path: Path) -> Iterator[pa.Table]:
    import pyarrow.parquet

    for batch in pyarrow.parquet.ParquetFile(path).iter_batches(ROWS):
        yield pa.Table.from_batches([batch])


def _column(values: list[object]) -> pa.Array:
    """Values of one JSON type keep it. A mixture, such as texts among which one is 42, becomes text."""
    if len({type(value) for value in values} - {type(None)}) == 1 or all(
        type(v) in (int, float) for v in values
    ):
        try:
            return pa.array(values)
        except (pa.ArrowException, OverflowError):
            pass
    return pa.array([v if v is None or isinstance(v, str) else json.dumps(v) for v in values], pa.string())


def _json_lines(path: Path) -> Iterator[pa.Table]:
    # Read whole, because a key or a type may first appear on the last line.
    records = []
    for number, line in enumerate(path.read_text("utf-8-sig").split("\n"), 1):
        try:
            record = json.loads(line) if line.strip() else {}
        except ValueError as error:
            raise UserError(
                f"line {number} of {path} is not JSON ({first_line(error)}): each line must be one object."
            ) from error
        if not isinstance(record, dict):
            raise UserError(f"line {number} of {path} is not a JSON object.")
        records += [record] if record else []
    names = dict.fromkeys(name for record in records for name in record)
    table = pa.table({name: _column([record.get(name) for record in records]) for name in names})
    for start in range(0, len(table), ROWS):
        yield table.slice(start, ROWS)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _workbook(path: Path, wanted: tuple[str, ...]) -> Iterator[pa.Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        every = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
        sheets = {name: rows for name, sheet in every.items() if (rows := sheet.to_python())}
    except CalamineError as error:
        raise UserError(f"{path} cannot be read as a workbook: {first_line(error)}.") from error
    if len(sheets) > 1:
        raise UserError(f"{path} has several sheets ({', '.join(sheets)}): save the one to read on its own.")
    for rows in sheets.values():
        yield from_rows([list(map(_cell, row)) for row in rows], wanted)


def read_batches(source: Source, wanted: tuple[str, ...] = ()) -> Iterator[pa.Table]:
    """At least one table of at least one row. `wanted` are column names that the user gave."""
    path, empty = Path(source), True
    if source == "-":
        batches = _standard_input()
    elif path.suffix.lower() in (".parquet", ".pq"):
        batches = _parquet(path)
    elif path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        batches = _json_lines(path)
    elif path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        batches = _workbook(path, wanted)
    else:
        batches = read_delimited(path, wanted)
    try:
        if source != "-" and not path.exists():
            raise UserError(f"there is no file {path}.")
        for batch in batches:
            if len(batch):
                empty = False
                yield batch
    except UnicodeError as error:
        raise UserError(f"{source} is not valid text ({first_line(error)}): save it as UTF-8.") from error
    except (OSError, pa.ArrowException, csv.Error, zipfile.BadZipFile) as error:
        raise UserError(f"cannot read {source}: {first_line(error)}.") from error
    if empty:
        raise UserError(f"{'standard input' if source == '-' else source} has no rows.")
