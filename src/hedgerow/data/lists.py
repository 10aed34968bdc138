"""Cells that list several labels, told apart from labels whose own names contain a comma."""

import ast
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

from hedgerow.data.marks import marks_in
from hedgerow.data.strings import as_text, printable
from hedgerow.errors import UserError

SEPARATORS = "|;,"
QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
ITEM = re.compile(rf"(?:np\.\w+\()?({QUOTED})\)?|[^,\s][^,]*")
BRACKETED = re.compile(r"\[.*\]|\(.*\)|\{.*\}", re.DOTALL)
SURELY_A_LIST = re.compile(r"""[\[({]\s*(['"].*|np\..*)?[\])}]|\[([\d\s.]*|[^,]*,.*)\]""", re.DOTALL)
LONGEST_NAME = 8  # parts
UNMISTAKABLE = 'write the lists like ["a", "b"]'


def label_key(label: str) -> str:
    """`Spam` and `spam ` are one label, and so are `1` and `1.0`."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", key)


def split_names(text: str, separators: str, known: Callable[[str], bool]) -> list[str]:
    """The names in `text`. One that is `known` stays whole, even if it contains a separator."""
    pieces, names, start = re.split(f"([{separators}])", text), [], 0
    while start < len(pieces):
        ends = range(min(len(pieces), start + 2 * LONGEST_NAME - 1), start + 1, -2)
        end = next((end for end in ends if known("".join(pieces[start:end]))), start + 1)
        names.append("".join(pieces[start:end]).strip())
        start = end + 1
    return [name for name in names if name]


def _unquoted(item: str) -> str:
    try:
        return ast.literal_eval(item) if "\\" in item else item[1:-1]
    except SyntaxError, ValueError:
        return item[1:-1]


def _bracketed(cell: str) -> list[object]:
    """A list as JSON, Python or NumPy prints it."""
    try:
        return parsed if isinstance(parsed := json.loads(cell), list) else [parsed] if parsed else []
    except ValueError, RecursionError:
        inside = cell[1:-1]
    if re.fullmatch(r"[\d\s.]*", inside):
        return list(inside.split())
    if re.match(rf"\s*(?:{QUOTED})\s*:", inside):
        return [{}]
    return [_unquoted(item[1]) if item[1] else item[0] for item in ITEM.finditer(inside)]


def _separates(place: str, separator: str, counts: Mapping[str, int]) -> bool:
    """Whether it joins labels: the parts that it sets apart also occur alone, or in other company."""
    parts = {name: [label_key(p) for p in name.split(separator) if p.strip()] for name in counts}
    joined = {name: each for name, each in parts.items() if len(each) > 1}
    if all(re.fullmatch(r"-?\d+,[05]0?", name) for name in joined):  # half stars, with a decimal comma
        return False
    alone = {each[0] for each in parts.values() if len(each) == 1}
    uses = Counter(part for each in set(map(tuple, parts.values())) for part in set(each))
    recombined = [name for name, each in joined.items() if all(uses[part] > 1 for part in each)]
    # A name such as "Arts, Culture" has a space after its comma, and may well stand beside "Arts".
    tight = any(alone.intersection(each) and f"{separator} " not in name for name, each in joined.items())
    if not recombined and not tight:
        return False
    first, later = {each[0] for each in joined.values()}, {p for each in joined.values() for p in each[1:]}
    if alone & (first | later) or first & later:
        doubtful = [
            name
            for name, each in joined.items()
            if counts[name] >= 5 and f"{separator} " in name and all(uses[part] == 1 for part in each)
        ]
    else:
        doubtful = recombined
    if doubtful:
        raise UserError(
            f'in {place}, "{printable(doubtful[0])}" could be one label or several: {UNMISTAKABLE}, '
            f'or take the "{separator}" out of the names.'
        )
    return True


def _separators(place: str, counts: Mapping[str, int]) -> str:
    found = ""
    for separator in SEPARATORS:
        if _separates(place, separator, counts):
            found += separator
            parts: Counter[str] = Counter()
            for name, count in counts.items():
                parts.update(dict.fromkeys(map(str.strip, name.split(separator)), count))
            counts = parts
    return found


def _items(place: str, items: Sequence[object]) -> list[str]:
    if any(isinstance(item, dict | list | tuple) for item in items):
        raise UserError(
            f"{place} holds objects or nested lists: {UNMISTAKABLE}, or give each label a column."
        )
    return [name for item in items if (name := as_text(item).strip())]


def _refuse_vectors(place: str, lists: Collection[list[str]]) -> None:
    items = {item for each in lists for item in each}
    alike = len(lengths := set(map(len, lists))) == 1 and lengths != {1}
    if alike and marks_in(items) and (len(items) > 2 or any(len(set(each)) < len(each) for each in lists)):
        raise UserError(
            f"{place} holds rows of numbers, which do not name their labels: {UNMISTAKABLE}, "
            "or give each label a column."
        )


def read_lists(place: str, cells: Sequence[object], known: Sequence[str]) -> list[list[str] | None] | None:
    """Each row's labels, with None for a row that is not labelled. None if each cell is just one label.

    `known` are a multi-label model's labels. With any, the cells are lists whatever they look like.
    """
    keys = set(map(label_key, known))
    nested = list | tuple | dict
    texts = [None if c is None or isinstance(c, nested) else as_text(c).strip() for c in cells]
    counts = Counter(filter(None, texts))
    brackets = {text for text in counts if BRACKETED.fullmatch(text) and label_key(text) not in keys}
    if not any(map(SURELY_A_LIST.fullmatch, brackets)):  # a label may be called "[deleted]" or "(none)"
        brackets = {text for text in brackets if known and text[0] == "["}
    plain = {text: count for text, count in counts.items() if text not in brackets}
    explicit = bool(brackets) or any(isinstance(cell, nested) for cell in cells)
    separators = SEPARATORS if known else _separators(place, plain)
    if not explicit and not separators:
        return None
    lists = {text: _items(place, _bracketed(text)) for text in brackets}
    for text in plain:
        lists[text] = split_names(text, separators, lambda n: label_key(n) in keys) if separators else [text]
    if explicit:
        lists |= {"set()": []}  # Python's empty set
    else:
        lists |= {"": []}  # without brackets, a blank is the only way to write that no label holds
    rows = [
        _items(place, [cell] if isinstance(cell, dict) else cell)
        if isinstance(cell, list | tuple | dict)
        else None
        if text is None
        else lists.get(text)
        for cell, text in zip(cells, texts, strict=True)
    ]
    _refuse_vectors(place, [row for row in rows if row is not None])
    return rows
