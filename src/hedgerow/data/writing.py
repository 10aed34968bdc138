"""Writing tables: CSV, JSON Lines or Parquet."""

import csv
import io
import json
import math
import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from hedgerow.data.rows import Table
from hedgerow.errors import UserError, writing

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")


def _text(value: object) -> str:
    return value.decode("utf-8", "backslashreplace") if isinstance(value, bytes) else str(value)


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_text)
    except ValueError:  # JSON has no NaN
        return _json(_finite(value))


def _inert(value: object) -> object:
    """A spreadsheet would run a text such as `=1+1`. A leading apostrophe makes it text again."""
    if type(value) is float:
        return value
    if isinstance(value, bytes):
        value = _text(value)
    if isinstance(value, str):
        return "'" + value if value.startswith(FORMULA_STARTS) and not NUMBER.fullmatch(value) else value
    return _json(value) if isinstance(value, bool | list | dict) else value


def without_apostrophe(text: str) -> str:
    """A text as it was before it was written to CSV."""
    return text[1:] if text.startswith("'") and _inert(text[1:]) == text else text


def _csv(tables: Iterable[Table], file: BinaryIO) -> None:
    for n, table in enumerate(tables):
        columns = (map(_inert, table.values(name)) for name in table.columns)
        header = [] if n else [list(map(_inert, table.column_names))]
        csv.writer(text := io.StringIO()).writerows(chain(header, zip(*columns, strict=True)))
        file.write(text.getvalue().encode())


def _json_lines(tables: Iterable[Table], file: BinaryIO) -> None:
    for table in tables:
        rows = zip(*map(table.values, table.columns), strict=True)
        lines = (_json(dict(zip(table.columns, row, strict=True))) + "\n" for row in rows)
        file.write("".join(lines).encode())


def _parquet(tables: Iterable[Table], file: BinaryIO) -> None:
    from hedgerow.data.parquet import write_parquet

    write_parquet(tables, file)


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    """A buffer of its own: Python would try what is left in `sys.stdout` again on exit, and fail again."""
    with writing("standard output"):
        sys.stdout.flush()
        with open(sys.stdout.fileno(), "wb", closefd=False) as file:
            yield file


WRITERS = {".csv": _csv, ".jsonl": _json_lines, ".parquet": _parquet}


def write_lines(batches: Iterable[Iterable[str]]) -> None:
    """Texts to standard output, one a line."""
    with _standard_output() as file:
        for texts in batches:
            file.write("".join(" ".join(text.splitlines()) + "\n" for text in texts).encode())


def check_writable(
    out: Path, source: str, option: str = "--out", suffixes: Collection[str] = WRITERS
) -> None:
    """Refuse a name that will not do, before any work is spent on what goes there."""
    if out.suffix.lower() not in suffixes:
        raise UserError(f"{option} must end in {', '.join(suffixes)}, and {out} does not.")
    if not out.parent.is_dir() or out.is_dir():
        raise UserError(
            f"cannot write {out}: " + ("it is a folder." if out.is_dir() else "its folder does not exist.")
        )
    if out.resolve() == Path(source).resolve():
        raise UserError(f"{option} would overwrite the input, {source}: choose another name.")


@contextmanager
def whole_file(out: Path) -> Iterator[BinaryIO]:
    """A file that appears whole or not at all."""
    with writing(out), tempfile.TemporaryDirectory(dir=out.parent, prefix=".hedgerow-") as folder:
        with (draft := Path(folder, out.name)).open("wb") as file:
            yield file
        os.replace(draft, out)


def write_tables(
    tables: Iterable[Table], out: Path | None, json_lines: bool = False, source: str = "-"
) -> None:
    """To standard output, or to a file that appears whole or not at all."""
    if out is None:
        with _standard_output() as stream:
            (_json_lines if json_lines else _csv)(tables, stream)
        return
    check_writable(out, source)
    with whole_file(out) as file:
        WRITERS[out.suffix.lower()](tables, file)


def with_columns(table: Table, new: Mapping[str, object]) -> Table:
    """Append columns. A name that is taken gets a prefix, so that no input column is overwritten."""
    columns = dict(table.columns)
    for name, values in new.items():
        while name.casefold() in map(str.casefold, columns):
            name = f"hedgerow_{name}"
        columns[name] = values
    return Table(columns)
