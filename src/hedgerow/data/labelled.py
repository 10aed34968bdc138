"""A file of labelled texts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hedgerow.config import DataConfig
from hedgerow.data.columns import label_column, strings, text_column
from hedgerow.data.table import Source, read_batches
from hedgerow.errors import UserError
from hedgerow.progress import say


def label_key(label: str) -> str:
    """`Spam` and `spam ` are one label, and so are `1` and `1.0`."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", key)


def classes_of(wanted: Iterable[str], labels: Sequence[str], problem: str) -> NDArray[np.int64]:
    """The position of each wanted label among `labels`. `problem` begins the error if one has none."""
    wanted, index = list(wanted), {label_key(label): i for i, label in enumerate(labels)}
    found = {label: index.get(label_key(label)) for label in set(wanted)}
    if missing := sorted(label for label, position in found.items() if position is None):
        raise UserError(f"{problem} {', '.join(missing[:8])} (the labels are: {', '.join(labels)}).")
    return np.array([found[label] for label in wanted], np.int64)


@dataclass(frozen=True)
class Labelled:
    """Texts with their labels."""

    texts: list[str]
    names: tuple[str, ...]  # sorted, or in the file's order where each is a column
    # [texts, names]: one-hot, or for multi-label 0, 1 or raters' shares
    targets: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    multi_label: bool = False
    by_column: bool = False  # each label is a column, so the file says nothing of any other label

    @cached_property
    def labels(self) -> list[str]:
        """Each row's one label, in a single-label file."""
        return [self.names[n] for n in self.targets.argmax(1)] if self.texts else []

    def targets_for(self, labels: Sequence[str], multi_label: bool, problem: str) -> NDArray[np.float32]:
        """The targets under a model's labels. `problem` begins the error for a label that the model lacks."""
        positions = classes_of(self.names, labels, problem)
        targets = np.zeros((len(self.texts), len(labels)), np.float32)
        targets[:, positions] = self.targets
        if multi_label:
            unknown = [label for n, label in enumerate(labels) if n not in positions]
            if self.by_column and unknown:
                raise UserError(f"the file has no column for the model's {', '.join(unknown)}: add it.")
            return targets
        holds = targets >= 0.5
        if odd := int(np.sum(holds.sum(1) != 1)):
            raise UserError(f"the model gives each text one label, but {odd} rows have several or none.")
        return holds.astype(np.float32)


def _refuse_several_labels(source: Source, names: set[str]) -> None:
    parts = {name: re.split(r"\s*[,;|]\s*", name.strip("[]{}()")) for name in names}
    uses = Counter(part.strip("'\"") for each in parts.values() for part in each)
    for name, each in sorted(parts.items()):
        if len(each) > 1 and (name[0] == "[" or all(uses[part.strip("'\"")] > 1 for part in each)):
            raise UserError(f'{source} gives several labels per text ("{name}"), which is not supported yet.')


def read_labelled(source: Source, config: DataConfig, multi_labels: Sequence[str] = ()) -> Labelled:
    """Read a file. `multi_labels` are those of the multi-label model that it is for, if any."""
    wanted = tuple(name for name in (config.text_column, config.label_column) if name)
    table = pa.concat_tables(read_batches(source, wanted))
    text = text_column(source, table, config.text_column, config.label_column)
    label = label_column(source, table, config.label_column, text)
    rows = zip(strings(table, text), strings(table, label), strict=True)
    kept = [(text, label.strip()) for text, label in rows if text.strip() and label.strip()]
    lacking = (
        f", leaving out {len(table) - len(kept)} with no text or no label" if len(kept) < len(table) else ""
    )
    say(f'Read {len(kept)} rows of {source}: texts from "{text}", labels from "{label}"{lacking}.')
    if not kept:
        raise UserError(f"{source} has no row with both a text and a label.")
    spellings = Counter(label for _, label in kept)
    commonest = {label_key(label): label for label, _ in reversed(spellings.most_common())}
    name = {label: commonest[label_key(label)] for label in spellings}
    _refuse_several_labels(source, set(commonest))
    names = tuple(sorted(commonest.values()))
    targets = np.zeros((len(kept), len(names)), np.float32)
    targets[np.arange(len(kept)), classes_of((name[label] for _, label in kept), names, "")] = 1
    return Labelled([text for text, _ in kept], names, targets, bool(multi_labels))
