"""JSON Lines: one object a line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hedgerow.data.limits import DEEPEST_JSON, MOST_CELLS, batched, check_width
from hedgerow.data.rows import Kind, Table, Typed
from hedgerow.data.text import SURROGATE, read_lines
from hedgerow.errors import UserError, first_line

ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def _too_deep(record: object) -> bool:
    level = [record]
    for _ in range(DEEPEST_JSON):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for each in inner for value in each if isinstance(value, dict | list)]  # type: ignore[attr-defined]
    return bool(level)


def _record(line: str, place: str) -> dict[str, Any]:
    if line.lstrip().startswith("["):
        raise UserError(f"{place} starts a JSON array: write one object a line, as `jq -c '.[]'` does.")
    deep = UserError(f"{place} is nested more than {DEEPEST_JSON} levels deep: flatten it or remove it.")
    try:
        record = json.loads(line)
    except RecursionError:
        raise deep from None
    except ValueError as error:
        raise UserError(
            f"{place} is not JSON ({first_line(error)}): each line must be one object."
        ) from error
    if not isinstance(record, dict):
        raise UserError(f"{place} is not a JSON object: each line must be one.")
    if line.count("[") + line.count("{") > DEEPEST_JSON and _too_deep(record):
        raise deep
    if ESCAPED_SURROGATE.search(line):  # a text that was cut to length can end in half an emoji
        return json.loads(SURROGATE.sub("\ufffd", json.dumps(record, ensure_ascii=False)))
    return record


def _column(values: list[Any]) -> Kind:
    """Values of one JSON type keep it. A mixture, such as texts among which one is 42, becomes text."""
    types = set(map(type, values)) - {type(None)}
    if len(types) <= 1 or types == {int, float}:
        return Kind(values)
    return Kind([v if v is None or isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values])


def read_json_lines(path: Path, encoding: str | None) -> Iterator[Table]:
    """The file in batches. It is read whole, because a key or a type may first appear on the last line."""
    records, sizes = [], []
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.strip() and (record := _record(line, f"line {number} of {path}")):
            records.append(record)
            sizes.append(len(line))
    names = list(dict.fromkeys(name for record in records for name in record))
    check_width(path, len(names))
    if len(names) * len(records) > MOST_CELLS:
        raise UserError(f"{path} has more than {MOST_CELLS:,} cells: split it, or drop the unused keys.")
    columns = {name: _column([record.get(name) for record in records]) for name in names}
    for rows in batched(range(len(records)), sizes.__getitem__):
        own = slice(rows[0], rows[-1] + 1)
        yield Table({name: Typed(list(whole.values[own]), whole) for name, whole in columns.items()})
