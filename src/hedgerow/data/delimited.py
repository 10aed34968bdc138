"""CSV and TSV as people save them. Every cell stays the text that was typed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import chardet
import pyarrow as pa

from hedgerow.data.header import LABEL_NAMES, TEXT_NAMES, find_header, kept_columns, plain_name, to_table
from hedgerow.errors import UserError

SAMPLE_BYTES, SAMPLE_LINES, ROWS = 2**24, 1000, 8192
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
NO_DELIMITER = "\x1f"
QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')

csv.field_size_limit(2**31 - 1)


def _evenness(rows: list[list[str]]) -> float:
    """The share of rows with the usual number of cells, or 0 if this is no table."""
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if width == 1 or count <= len(rows) / 2 or count < 0.8 * len(rows) - 3:
        return 0
    # Prose puts a space after its commas, and has no column of repeating labels.
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    spaced = all(cell.startswith(" ") for column in columns[1:] for cell in column)
    return 0 if spaced and all(len(set(column)) > count / 2 for column in columns) else count / len(rows)


def _delimiter(sample: str, wanted: tuple[str, ...]) -> str:
    """The one that sets apart a familiar column name, or else cuts most rows alike."""
    familiar, evenness = TEXT_NAMES | LABEL_NAMES | set(map(plain_name, wanted)), {NO_DELIMITER: 0.0}
    for delimiter in "\t;,|":
        rows = [row for row in csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter) if row]
        if not rows or familiar & set(map(plain_name, rows[0])):
            return delimiter if rows and len(rows[0]) > 1 else NO_DELIMITER
        evenness[delimiter] = _evenness(rows)
    return max(evenness, key=evenness.__getitem__)


def _tab_rows(lines: Iterator[str]) -> Iterator[list[str]]:
    """Spreadsheets quote TSV cells and other tools do not, so a quote counts only if it closes properly.

    Otherwise a text that merely starts with a quote would swallow the rows after it.
    """
    ahead: list[str] = []
    while ahead or (ahead := list(islice(lines, 1))):
        row, used = ahead[0].rstrip("\r\n").split("\t"), 1
        if any(cell.startswith('"') for cell in row):
            open_ended = row[-1].startswith('"') and not QUOTED_CELL.fullmatch(row[-1])
            ahead += islice(lines, 200 - len(ahead)) if open_ended else ()
            reader = csv.reader(ahead if open_ended else ahead[:1], delimiter="\t", strict=True)
            try:
                quoted = next(reader)
                if reader.line_num == 1 or not any("\t" in cell for cell in quoted):
                    row, used = quoted, reader.line_num
            except csv.Error:
                pass
        del ahead[:used]
        yield row


def _rows(file: TextIO, path: Path, wanted: tuple[str, ...]) -> Iterator[list[str]]:
    first = list(islice(file, SAMPLE_LINES))
    stated = first and re.fullmatch(r"sep=(.)\s*", first[0])  # as Excel reads and writes
    lines = chain(first[1:] if stated else first, file)
    delimiter = stated[1] if stated else _delimiter("".join(first), wanted)
    if delimiter == "\t" or (delimiter == NO_DELIMITER and path.suffix.lower() in (".tsv", ".txt")):
        yield from _tab_rows(lines)
        return
    spaced = all(f"{delimiter} " in line for line in first[:5])
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    try:
        yield from reader
    except csv.Error as error:
        raise UserError(
            f"{path} has a stray quote at or before line {reader.line_num}: "
            'put that cell inside quotes and double the quotes within it ("").'
        ) from error


def read_delimited(path: Path, wanted: tuple[str, ...]) -> Iterator[pa.Table]:
    with path.open("rb") as raw:
        detected = chardet.detect(raw.read(SAMPLE_BYTES), max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS)
    with path.open(encoding=str(detected["encoding"]).replace("ascii", "utf-8"), newline="") as file:
        rows = _rows(file, path, wanted)
        chunk = list(islice(rows, ROWS))
        header = find_header(chunk[:SAMPLE_LINES], wanted)
        chunk, done = chunk[header.skip :], header.skip
        width = kept_columns(header, [] if header.names and all(header.names) else chunk)
        while chunk:
            for number, row in enumerate(chunk, done + 1):
                if len(row) > width and any(map(str.strip, row[width:])):
                    raise UserError(
                        f"row {number} of {path} has {len(row)} cells for {width} columns: "
                        "put quotes around a text that contains the separator."
                    )
            yield to_table(chunk, header.names, width)
            chunk, done = list(islice(rows, ROWS)), done + len(chunk)
