"""Writing tables: CSV, JSON Lines or Parquet."""

import csv
import io
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from hedgerow.errors import UserError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")


def _inert(value: object) -> object:
    """A spreadsheet would run a text such as `=1+1`. A leading apostrophe makes it text again."""
    if isinstance(value, str):
        return "'" + value if value.startswith(FORMULA_STARTS) and not NUMBER.fullmatch(value) else value
    return json.dumps(value, default=str) if isinstance(value, bool | list | dict) else value


def _csv(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    for n, table in enumerate(tables):
        columns = (
            c.to_pylist() if pa.types.is_floating(c.type) else map(_inert, c.to_pylist())
            for c in table.columns
        )
        header = [] if n else [list(map(_inert, table.column_names))]
        csv.writer(text := io.StringIO()).writerows(chain(header, zip(*columns, strict=True)))
        file.write(text.getvalue().encode())


def _json_lines(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    for table in tables:
        lines = (json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in table.to_pylist())
        file.write("".join(lines).encode())


def _parquet(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    import pyarrow.parquet

    first = next(rest := iter(tables))
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], rest):
            writer.write_table(table)


WRITERS = {".csv": _csv, ".jsonl": _json_lines, ".parquet": _parquet}


def write_tables(
    tables: Iterable[pa.Table], out: Path | None, json_lines: bool = False, source: str = "-"
) -> None:
    """To standard output, or to a file that appears whole or not at all."""
    if out is None:
        (_json_lines if json_lines else _csv)(tables, sys.stdout.buffer)
        return
    if out.suffix.lower() not in WRITERS:
        raise UserError(f"--out must end in {', '.join(WRITERS)}, and {out} does not.")
    if not out.parent.is_dir() or out.is_dir():
        raise UserError(
            f"cannot write {out}: " + ("it is a folder." if out.is_dir() else "its folder does not exist.")
        )
    if out.resolve() == Path(source).resolve():
        raise UserError(f"--out would overwrite the input, {source}: choose another name.")
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".hedgerow-") as folder:
        with (draft := Path(folder, out.name)).open("wb") as file:
            WRITERS[out.suffix.lower()](tables, file)
        os.replace(draft, out)


def with_columns(table: pa.Table, new: Mapping[str, object]) -> pa.Table:
    """Append columns. A name that is taken gets a prefix, so that no input column is overwritten."""
    for name, values in new.items():
        while name.casefold() in map(str.casefold, table.column_names):
            name = f"hedgerow_{name}"
        table = table.append_column(name, pa.array(values))
    return table
