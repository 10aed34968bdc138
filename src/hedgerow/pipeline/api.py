"""`hedgerow.build`. The command line calls this same function."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hedgerow.config import DEFAULT_BASE, BuildConfig, CompressionConfig, DataConfig, names, require
from hedgerow.progress import duration, say
from hedgerow.runtime.bundle import Bundle, open_bundle
from hedgerow.runtime.saving import check_replaceable


def _tuple[T](values: Sequence[T] | None) -> tuple[T, ...] | None:
    return None if values is None else tuple(values)


def build(
    data: str | Path,
    out: str | Path,
    *,
    base: str | Path = DEFAULT_BASE,
    teacher: str | Path | Callable[[list[str]], Any] | None = None,
    label_map: str | Mapping[str, str] = "",
    labels: Sequence[str] = (),
    rates: Sequence[int] | None = None,
    max_drop: float = CompressionConfig.max_drop,
    sweep_rates: Sequence[int] | None = None,
    sweep_sparsities: Sequence[int] | None = None,
    sweep_learning_rates: Sequence[float] | None = None,
    text_column: str | None = None,
    label_column: str | Sequence[str] | None = None,
    encoding: str | None = None,
    flag: str | Sequence[str] = (),
    groups: bool = True,
    validation: str | Path | None = None,
    plain: bool = False,
    hot_fix: bool = False,
    from_bundle: str | Path | None = None,
    minutes: float | None = None,
    address: str | None = None,
    seed: int = 0,
) -> Bundle:
    """Turn a file of labelled texts into a bundle. Running an interrupted build again resumes it.

    Args:
        data: A CSV, TSV, JSON Lines, Parquet or Excel file, with one label a text or several.
        out: The folder to write. Checkpoints go beside it, in `<out>.work`.
        base: The pretrained model to start from: a hub name or a folder.
        teacher: A classifier to learn from, so that `data` needs no labels: any target that `audit` takes.
            The bundle gets its labels' names, and any labels in `data` win over its answers.
        label_map: With a `teacher`, its name for each of the file's labels, as a mapping or "old=new,...".
        labels: The order of the scores, for a `teacher` that is a function and does not name them.
        rates: One to three percentages to cut. By default, as much as `max_drop` allows.
        max_drop: The points of macro F1 that the bundle may lose against its dense model.
        sweep_rates: The percentages to cut that the sweep chooses among.
        sweep_sparsities: The percentages of the remaining weights to zero, each tried at each rate.
        sweep_learning_rates: The trials' learning rates, each tried at each rate and sparsity.
        text_column: Needed only where more than one column could hold the texts.
        label_column: Likewise for the labels. Name several where each label is a column.
        encoding: That of a text file which is not UTF-8, UTF-16 or Windows-1252.
        flag: The labels that evaders try to avoid, such as `spam`.
        groups: With `flag`, also learn that sentences which only name a group or a person are harmless.
        validation: A file of your own, in place of a split of `data`.
        plain: Only fine-tune, with no defence and no cut, for comparison.
        hot_fix: Keep an already fine-tuned `base`, by default the `teacher`, frozen. Only add the defences.
        from_bundle: Teach this bundle the rows of `data`. It keeps its own options.
        minutes: Train less, to finish in this time. If that cannot be done, the error gives the least.
        address: A Ray cluster to join. By default a private one runs on loopback.
        seed: Fixes the split, the training and the swarm.

    Returns:
        The bundle that was written.

    Raises:
        UserError: For a mistake in the file or the options, with its cause and the way out.

    Example:
        >>> bundle = hedgerow.build("comments.csv", "bundle", flag="abusive")
        >>> bundle.manifest.together.macro_f1
        0.96
    """
    label_column = (
        label_column if label_column is None or isinstance(label_column, str) else ",".join(label_column)
    )
    columns = DataConfig(
        text_column, label_column, names(flag), None if validation is None else str(validation), encoding
    )
    compression = CompressionConfig(
        _tuple(rates), max_drop, _tuple(sweep_rates), _tuple(sweep_sparsities), _tuple(sweep_learning_rates)
    )
    require(teacher is not None or not (label_map or labels), "--map is for a build that has a --teacher.")
    if hot_fix and teacher is not None and base == DEFAULT_BASE:
        require(
            not callable(teacher) and "://" not in str(teacher),
            "--hot-fix needs the teacher's weights: give it as a hub name or a folder, or name a --base.",
        )
        base = str(teacher)
    config = BuildConfig(str(base), columns, compression, plain, hot_fix, minutes, seed, groups)
    only_columns = config == BuildConfig(data=DataConfig(text_column, label_column, encoding=encoding))
    require(
        from_bundle is None or (only_columns and teacher is None),
        "--from keeps the bundle's own options, so it takes only --out and the columns.",
    )
    start, folder = time.monotonic(), Path(out).resolve()
    check_replaceable(folder)
    from hedgerow.pipeline import building, updating  # these take seconds, so mistakes are refused first
    from hedgerow.pipeline.mapping import parse_map
    from hedgerow.pipeline.targets import KEY_VARIABLES, open_target

    if from_bundle is None:
        target = None if teacher is None else open_target(teacher, labels, KEY_VARIABLES[0])
        building.build(data, folder, config, address, start, target, parse_map(label_map))
    else:
        updating.update(data, folder, Path(from_bundle), columns, address)
    say(f"Built {out} in {duration(time.monotonic() - start)}.")
    return open_bundle(folder)
