"""`hedgerow.build` and `hedgerow.audit`. The command line calls these same functions."""

from collections.abc import Sequence
from pathlib import Path

from hedgerow.config import DEFAULT_BASE, BuildConfig, CompressionConfig, DataConfig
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
