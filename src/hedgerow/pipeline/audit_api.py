"""`hedgerow.audit`. The command line calls this same function."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hedgerow.attacks.results import AuditReport
from hedgerow.config import AuditConfig, DataConfig, names, require


def audit(
    target: str | Path | Callable[[list[str]], Any],
    data: str | Path,
    out: str | Path,
    *,
    compare: str | Path | Callable[[list[str]], Any] | None = None,
    attacks: str | Sequence[str] = AuditConfig.attacks,
    examples: int = AuditConfig.examples,
    budget: float = AuditConfig.budget,
    queries: int = AuditConfig.queries,
    flag: str | Sequence[str] = (),
    label_map: str | Mapping[str, str] = "",
    labels: Sequence[str] | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    address: str | None = None,
    seed: int = 0,
) -> AuditReport:
    """Attack a classifier, and report how easily it is evaded. An interrupted audit resumes.

    Args:
        target: A bundle, the URL of a /predict endpoint, a Hugging Face classifier, or a function. A function
            takes a list of texts, and gives each a mapping from label to score or a row of scores. If the
            file gives a text several labels, those are independent scores from 0 to 1 that hold from 0.5.
        data: A file of labelled texts that the target was not trained on.
        out: The folder for `report.html`, `audit.json` and `attempts.parquet`.
        compare: A second target, which meets the same examples.
        attacks: Those of the accuracy table: their names, "all" or "none". With flagged labels, the attacks
            that keep a text's words always run.
        examples: How many texts to attack, drawn equally from each class.
        budget: The share of a text's words that an attack may change.
        queries: How many texts one search may try.
        flag: The labels that evaders try to avoid. By default, a bundle's own.
        label_map: The target's name for each of the file's labels, as a mapping or as "old=new,...".
        labels: The order of a function's scores. By default the file's labels: sorted, or in the order of
            their columns.
        text_column: The column of texts, where it cannot be found by itself.
        label_column: Likewise for labels, as "a,b,c" where each label is a column.
        encoding: A text file's encoding, such as "cp1251".
        address: A Ray cluster to join. By default a private one runs.
        seed: Chooses the examples and the attacks' random edits.

    Returns:
        A dict, equal to what `audit.json` holds.

    Raises:
        UserError: If a target cannot be opened or reached, or the file or an option does not suit it.

    Example:
        >>> report = hedgerow.audit("bundle", "test.csv", "audit", attacks="disguise,padding", examples=50)
        >>> report["all_attacks"]["worst_case"] <= report["clean_accuracy"]
        True
    """
    from hedgerow.attacks.catalogue import ATTACKS
    from hedgerow.pipeline import auditing  # it takes seconds to import
    from hedgerow.pipeline.mapping import parse_map

    chosen = tuple(dict.fromkeys(name.lower() for name in names(attacks)))
    require(bool(chosen), "--attacks names no attack: give none to run only those that keep the words.")
    chosen = tuple(ATTACKS) if "all" in chosen else () if chosen == ("none",) else chosen
    config = AuditConfig(chosen, examples, budget, queries, seed)
    columns = DataConfig(text_column, label_column, names(flag), encoding=encoding)
    targets = [target] if compare is None else [target, compare]
    return auditing.audit(
        targets,
        data,
        Path(out),
        columns,
        config,
        () if labels is None else labels,
        parse_map(label_map),
        address,
    )
