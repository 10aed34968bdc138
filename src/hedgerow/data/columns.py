"""Which column holds the texts, and which the labels. A choice is made only if it is the only one."""

from collections.abc import Iterator

import pyarrow as pa

from hedgerow.data.header import LABEL_NAMES, TEXT_NAMES, plain_name
from hedgerow.data.table import Source, read_batches
from hedgerow.errors import UserError
from hedgerow.progress import say

SAMPLE = 5000


def strings(table: pa.Table, name: str) -> list[str]:
    """A column as text, with nothing as the empty string."""
    column = table.column(name)
    if pa.types.is_floating(column.type):
        return ["" if v is None or v != v else f"{v:.15g}" for v in column.to_pylist()]
    if pa.types.is_boolean(column.type):
        column = column.cast(pa.string())
    return ["" if value is None else str(value) for value in column.to_pylist()]


def _filled(table: pa.Table, name: str) -> list[str]:
    step = max(1, len(table) // SAMPLE)  # files are often sorted by label
    return [value for value in strings(table, name)[::step] if value.strip()]


def _looks_like_text(values: list[str]) -> bool:
    wordy = sum(len(v.split()) > 1 and any(map(str.isalpha, v)) or not v.isascii() for v in values)
    return wordy > len(values) / 2 and len(set(values)) > len(values) / 4


def _looks_like_labels(values: list[str]) -> bool:
    return 1 < len(set(map(plain_name, values))) <= max(2, len(values) / 2)


def _choose(source: object, table: pa.Table, kind: str, given: str | None, fits: list[str]) -> str:
    names = table.column_names
    if given is not None:
        fits = [given] if given in names else [n for n in names if plain_name(n) == plain_name(given)]
    if len(fits) == 1:
        return fits[0]
    if len(names) == 1 and kind == "label":
        raise UserError(
            f"{source} has only one column ({names[0]}), and needs one of texts and one of labels."
        )
    problem = f'no column "{given}"' if given else f"{'more than one' if fits else 'no'} likely {kind} column"
    raise UserError(f"{source} has {problem} (it has: {', '.join(names)}). Name one with --{kind}-column.")


def text_column(source: object, table: pa.Table, given: str | None, label: str | None = None) -> str:
    names = [name for name in table.column_names if plain_name(name) != plain_name(label or "")]
    fits = [name for name in names if plain_name(name) == "text"]
    if not fits and given is None:
        columns = {name: values for name in names if (values := _filled(table, name))}
        wordy = [name for name, values in columns.items() if _looks_like_text(values)]
        familiar = [name for name in wordy or columns if plain_name(name) in TEXT_NAMES]
        fits = familiar or wordy or (list(columns) if len(columns) == 1 else [])
    return _choose(source, table, "text", given, fits)


def label_column(source: object, table: pa.Table, given: str | None, text: str) -> str:
    names = [name for name in table.column_names if name != text]
    fits = [name for name in names if plain_name(name) in ("label", "labels")]
    if not fits and given is None:
        columns = {name: values for name in names if (values := _filled(table, name))}
        fits = [name for name, values in columns.items() if _looks_like_labels(values)]
        fits = fits or [name for name in columns if plain_name(name) in LABEL_NAMES]
        if len(fits) > 2 and all(set(columns[name]) <= {"0", "1"} for name in fits):
            raise UserError(
                f"{source} seems to give several labels per text ({', '.join(fits)}), which is "
                "not supported yet. Name one of them with --label-column."
            )
    return _choose(source, table, "label", given, fits)


def texts_in_batches(
    source: Source, given: str | None, encoding: str | None = None
) -> Iterator[tuple[pa.Table, list[str]]]:
    """Each batch of a file, with its texts."""
    name = None
    for table in read_batches(source, (given,) if given else ()):
        if name is None:
            name = text_column(source, table, given)
            if table.num_columns > 1:
                say(f'Texts are from "{name}".')
        yield table, strings(table, name)
