"""Which column holds the texts, and which the labels. A choice is made only if it is the only one."""

import re
from collections.abc import Callable, Iterator, Sequence

from hedgerow.data.header import LABEL_NAMES, TEXT_NAMES, plain_name
from hedgerow.data.lists import split_names
from hedgerow.data.marks import are_shares, marks_in
from hedgerow.data.rows import Table
from hedgerow.data.strings import as_text, listed, printable
from hedgerow.data.table import Source, read_batches
from hedgerow.data.text import SURROGATE
from hedgerow.errors import UserError
from hedgerow.progress import say

SAMPLE = 5000
UNNAMED = re.compile(r"column_\d+|Unnamed: \d+")
# Numbers from 0 to 1 that are about a row's label, and are not one.
MEASURES = re.compile(r"^(hedgerow_)*score_|(^|[_:])(confidence|conf|weight|agreement)$|^(score|prob\w*)$")


def strings(table: Table, name: str) -> list[str]:
    """A column as text, with nothing as the empty string."""
    return list(map(as_text, table.values(name)))


def require_text(source: object, name: str, values: Sequence[str]) -> None:
    """Refuse a column of bytes that are not UTF-8."""
    if any(not value.isascii() and SURROGATE.search(value) for value in values):
        raise UserError(
            f'column "{printable(name)}" of {source} holds bytes that are not UTF-8: '
            "name their encoding with --encoding."
        )


def spill_columns(table: Table) -> list[str]:
    """Unnamed columns that are mostly empty, as when a few rows' texts have run on into them."""
    unnamed = filter(UNNAMED.fullmatch, table.column_names[2:])
    return [name for name in unnamed if 2 * sum(map(bool, strings(table, name))) < len(table)]


def _samples(table: Table, names: list[str]) -> dict[str, list[str]]:
    step, spill = max(1, len(table) // SAMPLE), spill_columns(table)  # files are often sorted by label
    samples = {name: list(filter(str.strip, strings(table, name)[::step])) for name in names}
    return {name: values for name, values in samples.items() if values and name not in spill}


def _looks_like_text(values: list[str]) -> bool:
    wordy = sum(len(v.split()) > 1 and any(map(str.isalpha, v)) or not v.isascii() for v in values)
    return wordy > len(values) / 2 and len(set(values)) > len(values) / 4


def _looks_like_labels(values: list[str]) -> bool:
    return 1 < len(set(map(plain_name, values))) <= max(2, len(values) / 2)


def _named(table: Table, given: str) -> list[str]:
    names = table.column_names
    return [given] if given in names else [name for name in names if plain_name(name) == plain_name(given)]


def _choose(source: object, table: Table, kind: str, given: str | None, fits: list[str]) -> str:
    names = table.column_names
    if given is not None:
        fits = _named(table, given)
    if len(fits) == 1:
        return fits[0]
    if len(names) == 1 and kind == "label":
        raise UserError(
            f"{source} has only one column ({listed(names)}), and needs one of texts and one of labels. "
            "To build from texts alone, give --teacher."
        )
    problem = f'no column "{given}"' if given else f"{'more than one' if fits else 'no'} likely {kind} column"
    raise UserError(f"{source} has {problem} (it has: {listed(names)}). Name one with --{kind}-column.")


def named_column(source: object, table: Table, given: str, option: str) -> str:
    """The column that the user means by this value of an option."""
    if len(fits := _named(table, given)) != 1:
        has = listed(table.column_names)
        raise UserError(f'{source} has no column "{printable(given)}" for {option} (it has: {has}).')
    return fits[0]


def _given_labels(table: Table, given: str) -> list[str]:
    return [given] if _named(table, given) else split_names(given, ",", lambda n: bool(_named(table, n)))


def text_column(source: object, table: Table, given: str | None, label: str | None = None) -> str:
    """The column of texts. `given` and `label` are the values of --text-column and --label-column."""
    labels = set(map(plain_name, _given_labels(table, label or "")))
    names = [name for name in table.column_names if plain_name(name) not in labels]
    fits = [name for name in names if plain_name(name) == "text"]
    if not fits and given is None:
        columns = _samples(table, names)
        wordy = [name for name, values in columns.items() if _looks_like_text(values)]
        wordy = [name for name in wordy if not _looks_like_lists(columns[name])]
        familiar = [name for name in wordy or columns if plain_name(name) in TEXT_NAMES]
        fits = familiar or wordy or (list(columns) if len(columns) == 1 else [])
    return _choose(source, table, "text", given, fits)


def _looks_like_lists(values: list[str]) -> bool:
    """Few combinations of labels come twice in a small file, but the labels themselves do."""
    items = [item.strip(" '\"[]") for value in values for item in re.split("[,;|]", value)]
    short = all(len(item.split()) <= 3 for item in items)
    return short and len(items) > len(values) and 1 < len(set(items)) <= len(items) / 3


def _likely_labels(source: object, table: Table, names: list[str]) -> list[str]:
    columns = _samples(table, names)
    fits = [name for name, values in columns.items() if _looks_like_labels(values)]
    marks = {name: found for name in names if (found := marks_in(strings(table, name)))}
    marks = {name: found for name, found in marks.items() if name in columns or not UNNAMED.fullmatch(name)}
    measures = [name for name in marks if are_shares(marks[name]) and MEASURES.search(plain_name(name))]
    # A column of zeros is a rare label, but one that is full of ones is none.
    constant = [name for name in marks if marks[name] == {1} and all(strings(table, name))]
    several = [name for name in marks if name not in measures + constant]
    varied = [name for name in several if marks[name] != {0}]
    others = [name for name in fits if name not in marks]
    if len(varied) > 1 and (not others or len(fits) > 1):
        familiar = any(plain_name(name) in LABEL_NAMES for name in several)
        # One column of 0 and 1 beside one of finely graded numbers may be a label and a measurement.
        unlike = len(varied) == 2 and len(fits) == 1 and not are_shares(marks[fits[0]])
        if others or familiar or unlike and any(are_shares(marks[name]) for name in varied):
            raise UserError(
                f"{source} has more than one likely label column ({listed(others + several)}). Name one with "
                f"--label-column, or several, as in --label-column {','.join(map(printable, several[:40]))}."
            )
        return several
    fits = fits or [name for name in columns if plain_name(name) in LABEL_NAMES]
    fits = fits or [name for name in columns if name not in marks and _looks_like_lists(columns[name])]
    return [_choose(source, table, "label", None, fits or varied or measures)]


def label_columns(
    source: object, table: Table, given: str | None, text: str, known: Sequence[str] = ()
) -> list[str]:
    """The one column of labels, or one for each label. `known` are a multi-label model's labels."""
    if given is not None:
        names = _given_labels(table, given) or [given]
        return list(dict.fromkeys(_choose(source, table, "label", name, []) for name in names))
    names = [name for name in table.column_names if name != text]
    fits = [name for name in names if plain_name(name) in ("label", "labels")]
    keys = set(map(plain_name, known))
    own = [name for name in names if plain_name(name) in keys]
    if own and (len(own) >= len(keys) or not fits and any(marks_in(strings(table, name)) for name in own)):
        return own
    return [_choose(source, table, "label", None, fits)] if fits else _likely_labels(source, table, names)


def texts_in_batches(
    source: Source, given: str | None, encoding: str | None = None, tell: Callable[[str], None] = say
) -> Iterator[tuple[Table, list[str]]]:
    """Each batch of a file, with its texts. `given` is the value of --text-column."""
    name = None
    for table in read_batches(source, (given,) if given else (), encoding):
        if name is None:
            name = text_column(source, table, given)
            if len(table.columns) > 1:
                tell(f'Texts are from "{printable(name)}".')
        require_text(source, name, texts := strings(table, name))
        yield table, texts
