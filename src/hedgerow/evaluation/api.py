"""`hedgerow.evaluate`. The command line calls this same function."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hedgerow.config import DataConfig, names, require, require_seed
from hedgerow.data.columns import named_column, strings
from hedgerow.data.labelled import Labelled, classes_of, labelled_rows, read_columns
from hedgerow.data.writing import check_writable, write_tables
from hedgerow.evaluation.comparison import alike, compared
from hedgerow.evaluation.groups import by_group
from hedgerow.evaluation.judged import Judged, figures
from hedgerow.evaluation.mistakes import confident_mistakes, listed_mistakes, mistakes_table
from hedgerow.evaluation.thresholds import (
    Aim,
    by_action,
    by_routing,
    by_score,
    weights_for,
    with_review,
    with_threshold,
)
from hedgerow.metrics import Bools, Floats
from hedgerow.pipeline.mapping import Related, fitted_to_file, multi_labels, parse_map, relate
from hedgerow.pipeline.targets import KEY_VARIABLES, Target, TargetLike, open_target
from hedgerow.progress import say, track
from hedgerow.runtime.bundle import Bundle
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.evaluation import inner_figures, score_with_every_version
from hedgerow.runtime.hub import is_repository
from hedgerow.runtime.settings import SETTINGS
from hedgerow.umps.languages import NAMES, language_of

ASKED_TOGETHER = 512


def _asked(target: Target, texts: list[str], seed: int) -> tuple[Floats, Bools]:
    parts = [texts[start : start + ASKED_TOGETHER] for start in range(0, len(texts), ASKED_TOGETHER)]
    answers = [target.answers(part, seed) for part in track(parts, len(texts), "texts", len)]
    scores, holds = map(np.concatenate, zip(*answers, strict=True))
    return scores, holds


def _read(
    source: str | Path, columns: DataConfig, by: str | None, targets: Sequence[Target]
) -> tuple[Labelled, list[str]]:
    """The file, and each text's group. A column of groups is no candidate for the labels."""
    table = rest = read_columns(source, columns, by)
    cells: list[str] = []
    if by is not None:
        cells = strings(table, column := named_column(source, table, by, "--by"))
        is_label = column == columns.label_column or column in multi_labels(targets)
        rest = (
            table
            if is_label or len(table.columns) < 3
            else table.select(filter(column.__ne__, table.columns))
        )
    data = labelled_rows(source, rest, columns, multi_labels(targets))
    for bundle in (target.model for target in targets if isinstance(target.model, Bundle)):
        if (own := bundle.manifest.language) and (found := language_of(data.texts)) and found != own:
            say(
                f"{source} seems to be in {NAMES[found]}, but the bundle learnt {NAMES[own]}. It may flag "
                "harmless texts and miss the rest: build one from texts in that language."
            )
    return data, [cells[row] for row in data.rows] if cells else []


def _labels_to_set(target: Target, related: Related, given: str | Sequence[str], review: bool) -> list[int]:
    given = [given] if given in target.labels else names(given)
    require(
        not (given and review), "each threshold has its own aim: give --set-threshold, then --set-review."
    )
    if given or review:
        is_local = isinstance(target.model, Bundle) and not is_repository(target.name)
        require(
            is_local, f"a threshold can be stored only in a bundle's folder, and {target.name} is not one."
        )
        require(bool(target.rule.flagged) or not review, "--set-review needs a bundle built with --flag.")
    chosen = classes_of(given, target.labels, "--set-threshold names a label that the bundle lacks:").tolist()
    require(
        bool(related.spoken[chosen].all()), "--set-threshold names a label that the file says nothing of."
    )
    return list(dict.fromkeys(chosen))


def _with_stored(
    target: Target,
    related: Related,
    texts: list[str],
    chosen: list[int],
    aim: Aim,
    weights: Floats,
    seed: int,
) -> Target:
    """After storing the threshold of the `chosen` labels or, with none, that for review."""
    bundle = target.model
    assert isinstance(bundle, Bundle)
    scored = score_with_every_version(Classifier(bundle), texts, seed)
    if chosen:
        bundle, notes = with_threshold(bundle, scored, related.truth, chosen, aim, weights)
    else:
        bundle, notes = with_review(bundle, scored, related.truth, aim, weights)
    bundle.settings.write(bundle.path / SETTINGS)
    say("\n".join([*notes, "The figures below use that."]))
    return replace(target, model=bundle, rule=bundle.rule)


def _measured(
    target: Target, related: Related, texts: list[str], aim: Aim, weights: Floats, seed: int
) -> tuple[dict[str, Any], Judged, Bools]:
    """The target's figures, its answers, and its verdicts under all of its own labels."""
    inner, routed = {}, None
    if isinstance(bundle := target.model, Bundle):
        scored = score_with_every_version(Classifier(bundle), texts, seed)
        served, routed = scored.served(bundle.info.routing), partial(by_routing, scored, bundle.info.routing)
        scores, holds = served.scores, served.holds
        inner = inner_figures(bundle, scored, related.truth, related.spoken)
    else:
        scores, holds = _asked(target, texts, seed)
    report = figures(judged := Judged.of(target, related, scores, holds), texts) | inner
    for n, (label, group) in enumerate(related.reported.items()):
        chooser = routed(group[0]) if routed and len(group) == 1 else by_score(judged.scores[:, n])
        report["classes"][label] |= aim.operating_point(chooser, judged.truth[:, n], weights)
    actions = replace(target.rule, flagged=related.flagged).actions(scores, holds)
    report["actions"] = by_action(actions, judged.flagged, weights) if related.flagged else None
    return report, judged, holds


def evaluate(
    target: TargetLike,
    data: str | Path,
    *,
    compare: TargetLike | None = None,
    by: str | None = None,
    mistakes: str | Path | None = None,
    html: str | Path | None = None,
    flag: str | Sequence[str] = (),
    label_map: str | Mapping[str, str] = "",
    labels: Sequence[str] = (),
    false_positive_rate: float | None = None,
    precision: float | None = None,
    share: float | None = None,
    base_rate: float | None = None,
    set_threshold: str | Sequence[str] = (),
    set_review: bool = False,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Measure how well a classifier labels a file, and optionally store a threshold in it.

    Args:
        target: A bundle, a `Classifier`, or any other target that `audit` takes.
        data: A file of labelled texts that the target was not trained on.
        compare: A second target, to see beside the first.
        by: A column of the file. Each of its values gets its own recall and false positives.
        mistakes: A file to write the confident disagreements with the labels to, for `build --from`.
        html: A page to write, with the curves, the groups and the mistakes.
        flag: The labels that a filter is to catch. By default, a bundle's own.
        label_map: The target's name for each of the file's labels, as a mapping or as "old=new,...".
        labels: The order of a function's scores, as for `audit`.
        false_positive_rate: The aim of each threshold, unless one of the next two is given. By default 0.01.
        precision: The aim, as the share of the texts picked out that deserve it.
        share: The aim, as the share of all texts that may be picked out.
        base_rate: The share of your own traffic that is flagged, for precisions and shares. By default the
            file's.
        set_threshold: Store the threshold of these labels in the bundle's folder. Load it again to use that.
        set_review: Store the threshold from which a text that is not flagged goes to a person.
        text_column: The column of texts, where it cannot be found by itself.
        label_column: Likewise for labels, as "a,b,c" where each label is a column.
        encoding: A text file's encoding, such as "cp1251".
        seed: Gives each text another draw of a bundle's version.

    Returns:
        What `hedgerow evaluate --json` prints.

    Raises:
        UserError: If a target cannot be opened or reached, or the file or an option does not suit it.

    Example:
        >>> report = hedgerow.evaluate("bundle", "test.csv", by="language", compare="old-bundle")
        >>> report["groups"][0]["group"], report["compare"]["figures"]["macro_f1"]["real"]
        ('de', True)
    """
    aim, pairs = Aim.given(false_positive_rate, precision, share), parse_map(label_map)
    require_seed(seed)
    if mistakes is not None:
        check_writable(Path(mistakes), str(data), "--mistakes")
    if html is not None:
        check_writable(Path(html), str(data), "--html", (".html", ".htm"))
        from hedgerow.evaluation.page import write_page  # its charts take a while to import
    given = [target] if compare is None else [target, compare]
    targets = [open_target(own, labels, key) for own, key in zip(given, KEY_VARIABLES, strict=False)]
    rows, groups = _read(data, DataConfig(text_column, label_column, encoding=encoding), by, targets)
    targets, flag = fitted_to_file(targets, data, rows, names(flag), pairs)
    relations = [relate(own, data, rows, flag, pairs) for own in targets]
    first, related, texts = targets[0], relations[0], rows.texts
    chosen = _labels_to_set(first, related, set_threshold, set_review)
    positive = list(related.flagged or chosen)
    require(bool(positive) or base_rate is None, "--base-rate is the share of flagged texts: give --flag.")
    weights = weights_for(np.asarray(related.truth[:, positive].any(1)), base_rate)

    if chosen or set_review:
        first = _with_stored(first, related, texts, chosen, aim, weights, seed)
    report, judged, holds = _measured(first, related, texts, aim, weights, seed)
    report |= {"aim": str(aim), "false_positive_rate": None, aim.figure: aim.value, "base_rate": base_rate}
    report["groups"] = by_group(judged, groups) if groups else None
    report["mistakes"] = listed_mistakes(judged, texts, rows.rows)
    pair: tuple[Judged, ...] = ()
    if compare is not None:
        pair = alike(judged, Judged.of(targets[1], relations[1], *_asked(targets[1], texts, seed)))
        report["compare"] = compared(pair[0], pair[1], texts, rows.rows)
    if mistakes is not None:
        # Where the file is silent on a label, the target's own verdict stands.
        marks = np.where(related.spoken, related.truth, holds)[confident_mistakes(judged)[0]]
        table = mistakes_table(report["mistakes"], first.labels, marks if first.rule.multi_label else None)
        write_tables([table], Path(mistakes), source=str(data))
        say(f"Wrote {len(table)} confident disagreements to {mistakes}. Correct any wrong labels there.")
    if html is not None:
        write_page(Path(html), report, judged, pair, weights)
        say(f"Wrote {html}.")
    return report
