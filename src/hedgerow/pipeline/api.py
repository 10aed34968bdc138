"""`hedgerow.build` and `hedgerow.audit`. The command line calls these same functions."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hedgerow.config import DEFAULT_BASE, AuditConfig, BuildConfig, CompressionConfig, DataConfig
from hedgerow.runtime.bundle import Bundle


def _names(names: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, names.split(",") if isinstance(names, str) else names)))


def build(
    data: str | Path,
    out: str | Path,
    *,
    base: str | Path = DEFAULT_BASE,
    rates: Sequence[int] | None = None,
    max_drop: float = CompressionConfig.max_drop,
    text_column: str | None = None,
    label_column: str | None = None,
    flag: str | Sequence[str] = (),
    validation: str | Path | None = None,
    plain: bool = False,
    minutes: float | None = None,
    address: str | None = None,
    seed: int = 0,
) -> Bundle:
    """Turn a file of labelled texts into a bundle. The arguments are those of `hedgerow build`."""
    columns = DataConfig(
        text_column, label_column, _names(flag), None if validation is None else str(validation)
    )
    compression = CompressionConfig(None if rates is None else tuple(rates), max_drop)
    config = BuildConfig(str(base), columns, compression, plain, minutes, seed)
    from hedgerow.pipeline import building  # torch and Ray take seconds, so bad options are refused first

    return building.build(data, Path(out), config, address)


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
    labels: Sequence[str] | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    address: str | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Attack a target and return what `audit.json` holds. The arguments are those of `hedgerow audit`.

    A function takes a list of texts and gives each a mapping from label to score, or a row of scores
    in the order of `labels` (by default the file's labels, sorted).
    """
    from hedgerow.attacks.catalogue import ATTACKS
    from hedgerow.pipeline import auditing

    names = tuple(dict.fromkeys(name.lower() for name in _names(attacks)))
    config = AuditConfig(tuple(ATTACKS) if "all" in names else names, examples, budget, queries, seed)
    targets, columns = (
        [target] if compare is None else [target, compare],
        DataConfig(text_column, label_column, _names(flag)),
    )
    return auditing.audit(targets, data, Path(out), columns, config, labels, address)
