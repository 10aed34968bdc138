"""`hedgerow.build` and `hedgerow.audit`. The command line calls these same functions."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hedgerow.config import DEFAULT_BASE, AuditConfig, BuildConfig, CompressionConfig, DataConfig, require
from hedgerow.progress import duration, say
from hedgerow.runtime.bundle import Bundle, check_replaceable, open_bundle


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
    hot_fix: bool = False,
    from_bundle: str | Path | None = None,
    minutes: float | None = None,
    address: str | None = None,
    seed: int = 0,
) -> Bundle:
    """Turn a file of labelled texts into a bundle. The arguments are those of `hedgerow build`."""
    columns = DataConfig(
        text_column, label_column, _names(flag), None if validation is None else str(validation)
    )
    compression = CompressionConfig(None if rates is None else tuple(rates), max_drop)
    config = BuildConfig(str(base), columns, compression, plain, hot_fix, minutes, seed)
    only_columns = config == BuildConfig(data=DataConfig(text_column, label_column))
    require(
        from_bundle is None or only_columns,
        "--from keeps the bundle's own options, so it takes only --out and the columns.",
    )
    start, folder = time.monotonic(), Path(out).resolve()
    check_replaceable(folder)
    from hedgerow.pipeline import building, updating  # these take seconds, so mistakes are refused first

    if from_bundle is None:
        building.build(data, folder, config, address)
    else:
        updating.update(data, folder, Path(from_bundle), columns, address)
    say(f"Built {out} in {duration(time.monotonic() - start)}.")
    return open_bundle(folder)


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
    targets = [target] if compare is None else [target, compare]
    columns = DataConfig(text_column, label_column, _names(flag))
    return auditing.audit(targets, data, Path(out), columns, config, labels, address)
