"""Relating a file's labels to those of a target that names them otherwise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hedgerow.attacks.goal import Labels, holding
from hedgerow.config import names, require
from hedgerow.data.labelled import Labelled, classes_of
from hedgerow.data.lists import label_key
from hedgerow.data.strings import listed, printable
from hedgerow.decision import HOLDS_FROM
from hedgerow.metrics import Bools
from hedgerow.pipeline.targets import Target
from hedgerow.progress import say

LabelMap = Sequence[tuple[str, str]]  # a label of the file, and the target's name for it or none
ANY_LABEL = "(any label)"


def parse_map(given: str | Mapping[str, str]) -> LabelMap:
    """From a mapping, or from `old=new,old=new`."""
    if isinstance(given, Mapping):
        return [(str(old), "" if new is None else str(new)) for old, new in given.items()]
    parts = [pair.partition("=") for pair in names(given)]
    require(all(old and sign for old, sign, _ in parts), "--map takes pairs, such as hate=toxic,neither=ok.")
    return [(old.strip(), new.strip()) for old, _, new in parts]


def check_names(
    flag: Sequence[str], pairs: LabelMap, source: object, data: Labelled, targets: Sequence[Target]
) -> None:
    """Refuse a name that neither the file nor any target has."""
    classes_of((old for old, _ in pairs), data.names, f"--map names a label that {source} lacks:")
    every = list(dict.fromkeys(label for target in targets for label in target.labels))
    classes_of((new for _, new in pairs if new), every, "--map gives a label that no target has:")
    either = list(dict.fromkeys([*every, *data.names]))
    classes_of(flag, either, f"--flag names a label that {listed([t.name for t in targets])} lacks:")


def multi_labels(targets: Sequence[Target]) -> tuple[str, ...]:
    """Those of the first target that gives a text several, for reading the file."""
    return next((target.labels for target in targets if target.rule.multi_label), ())


def fitted_to_file(
    targets: Sequence[Target], source: object, data: Labelled, flag: Sequence[str], pairs: LabelMap
) -> tuple[list[Target], Sequence[str]]:
    """The targets with what they leave unsaid, and the flagged labels: by default a bundle's own."""
    own_flags = (tuple(t.labels[c] for c in t.rule.flagged) for t in targets if t.rule.flagged)
    flag, fitted = flag or next(own_flags, ()), [target.for_file(data) for target in targets]
    check_names(flag, pairs, source, data, fitted)
    return fitted, flag


@dataclass(frozen=True)
class Related:
    """A file under one target's labels."""

    truth: Bools  # [texts, the target's labels]
    flagged: Labels
    # What the report calls each group of the target's labels. It leaves out those that the file is silent on.
    reported: dict[str, Labels]

    @property
    def flag(self) -> list[str]:
        """The flagged labels, as they are reported."""
        return list(
            dict.fromkeys(name for n in self.flagged for name, group in self.reported.items() if n in group)
        )

    @property
    def spoken(self) -> Bools:
        """Whether the file says anything of each of the target's labels."""
        return np.isin(np.arange(self.truth.shape[1]), [n for group in self.reported.values() for n in group])

    def as_reported(self, labels: Labels) -> Labels:
        """The groups that these labels are in."""
        return holding(np.array([bool(set(labels) & set(group)) for group in self.reported.values()]))


def _positions(labels: Sequence[str], wanted: Sequence[str]) -> list[int]:
    keys = set(map(label_key, wanted))
    return [n for n, label in enumerate(labels) if label_key(label) in keys]


def _by_any_label(target: Target, data: Labelled, flagged: list[int]) -> Related:
    every = tuple(range(len(target.labels)))
    say(
        f"{target.name} has other labels than the file, so any of them ({listed(target.labels)}) counts as "
        f"{listed([data.names[n] for n in flagged])}. To choose among them, give --map."
    )
    is_flagged = (data.targets[:, flagged] >= HOLDS_FROM).any(1, keepdims=True)
    return Related(is_flagged.repeat(len(every), 1), every, {ANY_LABEL: every})


def relate(target: Target, source: object, data: Labelled, flag: Sequence[str], pairs: LabelMap) -> Related:
    """`flag` may name the file's labels or the target's. A pair applies to a target that has its new name."""
    labels, multi_label = target.labels, target.rule.multi_label
    mapped = [
        _positions(labels, [new for old, new in pairs if label_key(old) == label_key(name)])
        for name in data.names
    ]
    links = [own or _positions(labels, [name]) for own, name in zip(mapped, data.names, strict=True)]
    in_file = _positions(data.names, [*flag, *(old for old, new in pairs if _positions(flag, [new]))])
    if multi_label and in_file and not any(links):
        return _by_any_label(target, data, in_file)
    reported: dict[str, Labels] = {label: (n,) for n, label in enumerate(labels)}
    if any(mapped) or not all(links):
        # A target with several labels a text needs none for harmless texts.
        dropped = _positions(data.names, [old for old, new in pairs if not new])
        optional = range(len(links)) if any(mapped) else dropped
        missing = [
            name
            for n, name in enumerate(data.names)
            if not links[n] and not (multi_label and n in optional and n not in in_file)
        ]
        require(
            not missing,
            f"{source} has a label that {target.name} lacks: {listed(missing, 8)} (the labels are: "
            f"{listed(labels)}). Relate them, as in --map {printable((missing or [''])[0])}=LABEL.",
        )
        matrix = np.array([np.isin(np.arange(len(labels)), own) for own in links])
        truth = (data.targets >= HOLDS_FROM) @ matrix
        require(
            multi_label or bool((truth.sum(1) == 1).all()),
            f"{target.name} gives each text one label, but under --map some rows have several or none.",
        )
        if multi_label:
            reported = {label: own for label, own in reported.items() if matrix[:, own].any()}
    else:
        truth = data.targets_for(labels, multi_label, "") >= HOLDS_FROM
    flagged = [n for own in in_file for n in links[own]] + _positions(labels, flag)
    require(
        bool(flagged) or not flag, f"{target.name} has none of the flagged labels: relate them with --map."
    )
    reported |= {labels[n]: (n,) for n in flagged}
    return Related(truth, tuple(dict.fromkeys(flagged)), reported)
