"""A file of labelled texts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from hedgerow.config import DataConfig
from hedgerow.data.columns import label_columns, require_text, spill_columns, strings, text_column
from hedgerow.data.header import plain_name
from hedgerow.data.limits import MOST_CELLS
from hedgerow.data.lists import label_key, read_lists
from hedgerow.data.marks import NOT_RATED, are_shares, mark, marks_in
from hedgerow.data.rows import Table
from hedgerow.data.strings import listed, printable
from hedgerow.data.table import Source, read_table
from hedgerow.data.writing import without_apostrophe
from hedgerow.decision import HOLDS_FROM
from hedgerow.errors import UserError
from hedgerow.progress import say

COUNTS_SHOWN = 10


def classes_of(wanted: Iterable[str], labels: Sequence[str], problem: str) -> NDArray[np.int64]:
    """The position of each wanted label among `labels`. `problem` begins the error if one has none."""
    wanted, index = list(wanted), {label_key(label): i for i, label in enumerate(labels)}
    found = {label: index.get(label_key(label)) for label in set(wanted)}
    if missing := sorted(label for label, position in found.items() if position is None):
        raise UserError(f"{problem} {listed(missing, 8)} (the labels are: {listed(labels)}).")
    return np.array([found[label] for label in wanted], np.int64)


@dataclass(frozen=True)
class Labelled:
    """Texts with their labels."""

    texts: list[str]
    names: tuple[str, ...]  # sorted, or in the file's order where each is a column
    # [texts, names]: one-hot, or for multi-label 0, 1 or raters' shares
    targets: NDArray[np.float32]
    multi_label: bool
    by_column: bool = False  # each label is a column, so the file says nothing of any other label
    rows: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))  # each text's in its table

    @cached_property
    def labels(self) -> list[str]:
        """Each row's one label, in a single-label file."""
        return [self.names[n] for n in self.targets.argmax(1)] if self.texts else []

    def targets_for(self, labels: Sequence[str], multi_label: bool, problem: str) -> NDArray[np.float32]:
        """The targets under a model's labels. `problem` begins the error for a label that the model lacks."""
        positions = classes_of(self.names, labels, problem)
        targets = np.zeros((len(self.texts), len(labels)), np.float32)
        targets[:, positions] = self.targets
        if self.by_column and (unknown := [label for n, label in enumerate(labels) if n not in positions]):
            raise UserError(
                f"the file has no column for the model's {listed(unknown)}: each label needs one."
            )
        if multi_label or not self.multi_label:
            return targets
        holds = targets >= HOLDS_FROM
        if odd := int(np.sum(holds.sum(1) != 1)):
            raise UserError(
                f"the model gives each text one label, but {odd} of the file's rows have several or none: "
                "leave those out, or use a multi-label model."
            )
        return holds.astype(np.float32)

    def counts(self) -> str:
        """How many texts have each label, in words."""
        holds = self.targets >= HOLDS_FROM
        counts = holds.sum(0)
        order = np.argsort(-counts, kind="stable")
        shown = [f"{printable(self.names[n])} {counts[n]}" for n in order]
        if len(shown) > (most := COUNTS_SHOWN * (10 if self.multi_label else 1)):
            shown[most - 2 : -1] = [f"{len(shown) - most + 1} others"]
        if not self.multi_label:
            return f"One label a text: {', '.join(shown)}."
        graded = self.by_column and np.any(self.targets % 1)
        shares = f", from raters' shares that count from {HOLDS_FROM}" if graded else ""
        return f"Several labels a text{shares}: {', '.join(shown)}. Texts with none: {np.sum(~holds.any(1))}."


def marks_of(source: Source, table: Table, column: str) -> NDArray[np.float32]:
    """A label's own column. A gap is NaN."""
    cells = strings(table, column)
    values = {cell: mark(cell) for cell in dict.fromkeys(cells)}
    if odd := [cell for cell, value in values.items() if value is None]:
        raise UserError(
            f'row {cells.index(odd[0]) + 1} of the data in {source} has "{printable(odd[0])}" in column '
            f'"{printable(column)}": a label\'s own column takes 0 or 1, true or false, yes or no, '
            "or a share from 0 to 1."
        )
    return np.array([values[cell] for cell in cells], np.float32)


def _from_marks(
    source: Source, table: Table, texts: list[str], columns: list[str], names: Sequence[str]
) -> Labelled:
    """One column for each label. A row that lacks a rating is left out, since unknown is not 0."""
    if len(set(map(label_key, names))) < len(names):
        raise UserError(f"{source} has two columns for one label ({listed(columns)}): rename or remove one.")
    targets = np.stack([marks_of(source, table, column) for column in columns], 1)
    if len(columns) > 1 and not np.any((targets >= 0) & (targets < 1)):
        if np.any(targets == NOT_RATED):
            raise UserError(
                f"{source} has -1 but no 0 in its labels, and -1 means not rated: write 0 for no."
            )
        if np.isnan(targets).any():
            say("The label columns hold no 0, so a blank cell counts as 0.")
            targets = np.nan_to_num(targets)
    kept = np.all(targets >= 0, axis=1) & np.array([bool(text.strip()) for text in texts])
    return Labelled(
        list(compress(texts, kept)), tuple(names), targets[kept], True, True, np.flatnonzero(kept)
    )


def _from_names(
    place: str, texts: list[str], rows: Sequence[list[str] | None], multi_label: bool
) -> Labelled:
    """Each row names its labels, or is None. The commonest spelling of a label is its name."""
    kept = {n: row for n, row in enumerate(rows) if texts[n].strip() and row is not None}
    every = [label for row in kept.values() for label in row]
    commonest = {label_key(label): label for label, _ in reversed(Counter(every).most_common())}
    names = tuple(sorted(commonest.values()))
    if len(kept) * len(names) > MOST_CELLS:
        raise UserError(
            f"{place} has {len(names):,} different labels, too many for {len(kept):,} rows: "
            "check --label-column, or use fewer rows."
        )
    targets = np.zeros((len(kept), len(names)), np.float32)
    targets[[n for n, row in enumerate(kept.values()) for _ in row], classes_of(every, names, "")] = 1
    return Labelled([texts[n] for n in kept], names, targets, multi_label, False, np.fromiter(kept, np.int64))


def _without_unrated(table: Table, column: str, cells: list[str]) -> list[str]:
    """-1 is a class like any other, unless the same rows have it in another column of 0 and 1."""

    def unrated(cells: list[str]) -> list[bool]:
        found = marks_in(cells)
        return [mark(cell) == NOT_RATED for cell in cells] if NOT_RATED in found else []

    own = unrated(cells)
    others = [name for name in table.column_names if name != column]
    if own and any(unrated(other := strings(table, name)) == own and other != cells for name in others):
        return ["" if gap else cell for cell, gap in zip(cells, own, strict=True)]
    return cells


def _read(
    source: Source, table: Table, texts: list[str], columns: list[str], known: Sequence[str]
) -> Labelled:
    spelling = {plain_name(label): label for label in known}
    names = [spelling.get(plain_name(column), column) for column in columns]
    if len(columns) > 1:
        return _from_marks(source, table, texts, columns, names)
    cells = strings(table, column := columns[0])
    require_text(source, column, cells)
    found = marks_in(cells)
    numbered = set(cells) <= {"0", "1", "0,1", "1,0", ""}  # two labels, not a decimal comma
    if found and len(known) == 1 and not set(map(label_key, known)) & set(map(label_key, set(cells))):
        return _from_marks(source, table, texts, columns, known)
    if names[0] in known and found or are_shares(found) and not numbered:
        return _from_marks(source, table, texts, columns, names)
    place = f'column "{printable(column)}" of {source}'
    if (lists := read_lists(place, table.values(column), known)) is not None:
        require_text(source, column, [label for row in lists for label in row or ()])
        return _from_names(place, texts, lists, True)
    cells = _without_unrated(table, column, cells)
    return _from_names(place, texts, [[cell.strip()] if cell.strip() else None for cell in cells], False)


def read_columns(source: Source, config: DataConfig, *others: str | None) -> Table:
    """The whole file. `others` are the names of any further columns that the user gave."""
    given = (config.text_column, config.label_column, *(config.label_column or "").split(","), *others)
    return read_table(source, tuple(filter(None, given)), config.encoding)


def texts_of(source: Source, table: Table, config: DataConfig) -> tuple[str, list[str]]:
    """The column of texts, and what it holds, less any apostrophes that hedgerow put there."""
    column = text_column(source, table, config.text_column, config.label_column)
    require_text(source, column, texts := strings(table, column))
    return column, list(map(without_apostrophe, texts)) if "prediction" in table.column_names else texts


def read_labelled(source: Source, config: DataConfig, multi_labels: Sequence[str] = ()) -> Labelled:
    """Read a file's texts and labels, and say what was understood.

    `multi_labels` are the labels of the multi-label model that the file is for, if any. Then it is read
    as multi-label whatever it looks like, and columns with those names are the label columns.
    """
    return labelled_rows(source, read_columns(source, config), config, multi_labels)


def labelled_rows(source: Source, table: Table, config: DataConfig, multi_labels: Sequence[str]) -> Labelled:
    """As `read_labelled`, from the file's table."""
    text, texts = texts_of(source, table, config)
    columns = label_columns(source, table, config.label_column, text, multi_labels)
    data = _read(source, table, texts, columns, multi_labels)
    labels = f'"{printable(columns[0])}"' if len(columns) == 1 else f"{len(columns)} columns"
    gap = "no rating" if data.by_column else "no label"
    lacking = f", leaving out {left} with no text or {gap}" if (left := len(table) - len(data.texts)) else ""
    say(
        f"Read {len(data.texts)} rows of {source}: "
        f'texts from "{printable(text)}", labels from {labels}{lacking}.'
    )
    if not data.texts or not data.names and not multi_labels:
        raise UserError(f"{source} has no row with both a text and a label.")
    spill = [strings(table, name) for name in spill_columns(table) if name not in (text, *columns)]
    if spilling := sum(map(any, zip(*spill, strict=True))):
        say(f"Cells in unnamed columns are not read: {spilling} rows have some.")
    say(data.counts())
    return data
