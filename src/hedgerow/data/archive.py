"""A folder or a glob of tables: reading their texts, and writing their rows again."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from hedgerow.config import require
from hedgerow.data.columns import texts_in_batches
from hedgerow.data.rows import Table
from hedgerow.data.strings import printable
from hedgerow.data.table import JSON_LINES, PARQUET, WORKBOOKS, NoRows
from hedgerow.data.text import inner_suffix
from hedgerow.data.writing import WRITERS, with_columns, write_tables
from hedgerow.errors import UserError, writing
from hedgerow.progress import say

TABLES = (".csv", ".tsv", ".txt", *JSON_LINES, *PARQUET, *WORKBOOKS)
NOT_DATA = (".", "_", "~$")  # how hidden files, Spark's markers and Excel's locks begin
Named = tuple[Path, Table]  # a batch of rows, and the name of its file


@dataclass(frozen=True)
class Archive:
    """Files, in the order of their `names` below the folder that holds them all."""

    folder: Path
    names: list[Path]

    def batches(self, column: str | None, encoding: str | None) -> Iterator[tuple[Named, list[str]]]:
        """Each batch of each file, with its texts. A file with no rows is passed over."""
        once, found = cache(say), False
        for name in self.names:
            with suppress(NoRows):
                for table, texts in texts_in_batches(self.folder / name, column, encoding, once):
                    found = True
                    yield (name, table), texts
        require(found, f"none of the {len(self.names)} files has any rows.")

    def write(self, tables: Iterable[Named], out: Path | None, json_lines: bool) -> None:
        """As one table with a column `file` or, if `out` names no format, as a folder of tables."""
        if out is None or out.suffix.lower() in WRITERS:
            suffix = out.suffix.lower() if out else ".jsonl" if json_lines else ".csv"
            self._spare_inputs([out] if out else [])
            write_tables(_as_one(tables, suffix), out, json_lines)
            return
        paths = {name: out / _output_name(name, json_lines) for name in self.names}
        self._spare_inputs(paths.values())
        require(len(set(paths.values())) == len(paths), f"two files would get one name in {out}: rename one.")
        for name, own in groupby(tables, itemgetter(0)):
            with writing(out):
                paths[name].parent.mkdir(parents=True, exist_ok=True)
            write_tables(map(itemgetter(1), own), paths[name])

    def _spare_inputs(self, outputs: Iterable[Path]) -> None:
        inputs = {(self.folder / name).resolve() for name in self.names}
        for path in outputs:
            require(
                path.resolve() not in inputs, f"--out would overwrite the input {path}: choose another name."
            )


def _output_name(name: Path, json_lines: bool) -> Path:
    suffixes = [".jsonl"] if json_lines else [*WRITERS]
    return name if name.suffix.lower() in suffixes else name.with_name(name.name + suffixes[0])


def _as_one(tables: Iterable[Named], suffix: str) -> Iterator[Table]:
    """JSON Lines can hold any columns. CSV needs the same ones throughout, and Parquet the same types too."""
    if suffix == ".parquet":
        from hedgerow.data.parquet import as_stored
    first = None
    for name, table in tables:
        table = with_columns(table, {"file": [os.fsencode(name).decode(errors="replace")] * len(table)})
        types = dict.fromkeys(table.columns)
        if suffix == ".parquet":
            table = Table(dict(zip(table.columns, as_stored(table).columns, strict=True)))
            types = {own: column.type for own, column in table.columns.items()}
        first = first or (name, types)
        require(
            suffix == ".jsonl" or types == first[1],
            f"{printable(str(name))} and {printable(str(first[0]))} differ in their columns or types, so "
            f"one {suffix} file cannot hold both: give --out a folder or a .jsonl file.",
        )
        yield table if suffix == ".jsonl" else table.select(first[1])


def _tables_in(folder: Path) -> list[Path]:
    below = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    seen = [name for name in below if not any(part.startswith(NOT_DATA) for part in name.parts)]
    if others := sorted(name for name in seen if inner_suffix(name) not in TABLES):
        say(f"Skipping {len(others)} of the files, such as {others[0].name!r}: they are not tables.")
    return sorted(set(seen) - set(others))


def find_archive(source: str) -> Archive | None:
    """None where `source` is one file, or standard input. A name that exists is never taken for a glob."""
    if (path := Path(source)).is_dir():
        archive = Archive(path, _tables_in(path))
    elif path.exists() or glob.escape(source) == source:
        return None
    else:
        files = [
            Path(os.path.abspath(name)) for name in glob.glob(source, recursive=True) if os.path.isfile(name)
        ]
        folder = Path(os.path.commonpath([file.parent for file in files] or [Path()]))
        archive = Archive(folder, sorted(file.relative_to(folder) for file in files))
    if not archive.names:
        raise UserError(f"there is no table {'in' if path.is_dir() else 'that matches'} {source}.")
    return archive
