"""Finding where a sheet of cells really begins, and whether its first row names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hedgerow.data.rows import Column, Table

TEXT_NAMES = frozenset(
    "text texts comment comments comment_text message messages body content review reviews tweet "
    "sentence headline title post sms input".split()
)
LABEL_NAMES = frozenset("label labels class category target sentiment type tag y".split())
Rows = Sequence[Sequence[str]]


def plain_name(name: str) -> str:
    """A column's name without the case and spacing that people vary."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@dataclass(frozen=True)
class Header:
    """Where the data begins, and what its columns are called."""

    skip: int  # rows before the data
    names: list[str]  # empty where a column has none


def _names_columns(first: Sequence[str], rest: Rows) -> bool:
    """Whether a row with no familiar name in it is a header all the same, such as `v1,v2`."""
    unlike_its_column = False
    for cell, column in zip(first, zip(*rest, strict=False), strict=False):
        values = Counter(plain_name(value) for value in column)
        if not cell.strip():
            continue
        if plain_name(cell) in values or len(cell.split()) > 4 or re.fullmatch(r"[-\d.,]+|.*[.!]", cell):
            return False
        numbers = all(re.fullmatch(r"[-\d.,]*", value) for value in column)
        unlike_its_column |= numbers or len(values) <= len(column) / 2
    return unlike_its_column


def find_header(rows: Rows, wanted: tuple[str, ...]) -> Header:
    """From the first rows of a file. Lines above the header, such as a title, are skipped."""
    filled = [(n, row) for n, row in enumerate(rows) if any(cell.strip() for cell in row)]
    if not filled:
        return Header(len(rows), [])
    familiar = set(map(plain_name, wanted)) or TEXT_NAMES | LABEL_NAMES
    counts = [sum(bool(cell.strip()) for cell in row) for _, row in filled]
    usual = Counter(counts).most_common(1)[0][0]
    for i, (n, row) in enumerate(filled[:10]):
        named = familiar & set(map(plain_name, row))
        if counts[i] < min(usual, 2):
            continue
        rest = [later for _, later in filled[i + 1 :]]
        # A label such as "review" or "message" comes round again in its column. A name does not.
        repeated = any(plain_name(cell) in named for later in rest if later != row for cell in later)
        if (
            named and not (repeated and len(named) < counts[i] and not named & LABEL_NAMES)
        ) or _names_columns(row, rest):
            return Header(n + 1, [cell.strip() for cell in row])
        if usual > 1 or not wanted and i > 2:
            break
    return Header(filled[0][0], [])


def named(columns: Sequence[Column], names: Sequence[str]) -> Table:
    """Each column under its own name, or `column_N`. A name that repeats gets a number."""
    final: list[str] = []
    for n in range(len(columns)):
        name = (names[n] if n < len(names) else "") or f"column_{n + 1}"
        while name in final:
            name = f"{name}_{n + 1}"
        final.append(name)
    return Table(dict(zip(final, columns, strict=True)))


def kept_columns(header: Header, rows: Rows) -> int:
    """How many columns there are, not counting unnamed empty ones on the right."""
    filled = (n + 1 for row in (header.names, *rows) for n, cell in enumerate(row) if cell.strip())
    return max(filled, default=0)


def to_table(rows: Rows, names: Sequence[str], width: int) -> Table:
    """Blank rows are no rows."""
    rows = [row for row in rows if any(map(str.strip, row))]
    columns = [[row[n] if n < len(row) else "" for row in rows] for n in range(width)]
    return named(columns, names)


def from_rows(rows: Rows, wanted: tuple[str, ...]) -> Table:
    """A whole sheet as a table."""
    header = find_header(rows[:1000], wanted)
    return to_table(rows[header.skip :], header.names, kept_columns(header, rows[header.skip :]))
