"""CSV and TSV as people save them. Every cell stays the text that was typed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from hedgerow.data.header import LABEL_NAMES, TEXT_NAMES, find_header, kept_columns, plain_name, to_table
from hedgerow.data.limits import LONGEST_LINE, check_width, take, too_long
from hedgerow.data.rows import Table
from hedgerow.data.text import inner_suffix, read_lines
from hedgerow.errors import UserError

SAMPLE_LINES = 1000
NO_DELIMITER = "\x1f"
QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')

csv.field_size_limit(2**31 - 1)  # the limit is the whole process's, so ours is checked on each row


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


def _rows(file: Iterator[str], path: Path, wanted: tuple[str, ...]) -> Iterator[list[str]]:
    first = take(file, len, SAMPLE_LINES)
    stated = first and re.fullmatch(r"sep=(.)\s*", first[0])  # as Excel reads and writes
    lines = chain(first[1:] if stated else first, file)
    delimiter = stated[1] if stated else _delimiter("".join(first), wanted)
    if delimiter == "\t" or (delimiter == NO_DELIMITER and inner_suffix(path) in (".tsv", ".txt")):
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


def _size(row: list[str]) -> int:
    return sum(map(len, row)) + 8 * len(row)


def read_delimited(path: Path, wanted: tuple[str, ...], encoding: str | None) -> Iterator[Table]:
    """The file in batches. `wanted` are column names that the user gave."""
    rows = _rows(read_lines(path, encoding), path, wanted)
    chunk = take(rows, _size)
    check_width(path, max(map(len, chunk), default=0))
    header, following = find_header(chunk[:SAMPLE_LINES], wanted), take(rows, _size, 1)
    chunk, done = chunk[header.skip :] + following, header.skip
    width = kept_columns(header, [] if header.names and all(header.names) else chunk)
    if following:  # a later row may yet fill an unnamed column
        width = max(width, len(header.names))
    while chunk:
        for number, row in enumerate(chunk, done + 1):
            if len(row) > width and any(map(str.strip, row[width:])):
                raise UserError(
                    f"row {number} of {path} has {len(row)} cells for {width} columns: "
                    "put quotes around a text that contains the separator."
                )
            if max(map(len, row), default=0) > LONGEST_LINE:
                raise too_long(f"a cell in row {number} of {path}")
        yield to_table(chunk, header.names, width)
        chunk, done = take(rows, _size), done + len(chunk)
