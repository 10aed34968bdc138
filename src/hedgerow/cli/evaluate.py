"""`hedgerow evaluate`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hedgerow.cli.display import show_json, show_table
from hedgerow.config import DataConfig, require, require_seed
from hedgerow.data.labelled import classes_of, read_labelled
from hedgerow.decision import HOLDS_FROM
from hedgerow.metrics import Bools, wilson_interval
from hedgerow.progress import say
from hedgerow.runtime.bundle import Bundle
from hedgerow.runtime.classifier import load
from hedgerow.runtime.evaluation import (
    REDRAWS,
    Scored,
    evaluate,
    negatives_needed,
    operating_point,
    score_with_every_version,
    screen_note,
)
from hedgerow.runtime.settings import SETTINGS
from hedgerow.umps.languages import NAMES, language_of

WIDEST_MATRIX = 12


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def _show_rows(header: list[str], rows: Mapping[str, Mapping[str, Any]]) -> None:
    show_table([header, *([name, *map(_cell, row.values())] for name, row in rows.items())])


def _show(report: Mapping[str, Any]) -> None:
    accuracy = "Accuracy (all of a text's labels right)" if report["multi_label"] else "Accuracy"
    print(
        f"{accuracy} {report['accuracy']:.3f}, macro F1 {report['macro_f1']:.3f} and weighted F1 "
        f"{report['weighted_f1']:.3f} on {report['texts']} texts. Calibration error "
        f"{report['calibration_error']:.3f}.\n"
        f"{report['close_calls']:.1%} are close calls, and {report['unstable']:.1%} ever change "
        f"label in {REDRAWS} redraws."
    )
    if report["screened"] or report["guaranteed"]:
        print(screen_note(report["screened"], report["guaranteed"]))
    threshold = f"threshold at {100 * report['false_positive_rate']:g}% false positives"
    _show_rows(["label", "precision", "recall", "F1", "texts", threshold, "recall there"], report["classes"])
    if any(row["threshold"] is None for row in report["classes"].values()):
        print("A blank threshold needs more texts, with that label or without it.")
    if report["confusion"] and len(labels := list(report["classes"])) <= WIDEST_MATRIX:
        rows = {
            label: dict(zip(labels, row, strict=True))
            for label, row in zip(labels, report["confusion"], strict=True)
        }
        _show_rows(["true \\ predicted", *labels], rows)
    _show_rows(["version", "rate", "accuracy", "macro F1", "weighted F1"], report["versions"])
    if report["by_length"]:
        header = ["words", "texts", "flagged recall", "false positives"]
        show_table([header, *(list(map(_cell, band.values())) for band in report["by_length"])])


def _check_enough(label: str, own: Bools, rate: float) -> None:
    require(rate > 0, "no file can show a false-positive rate of 0: give --false-positive-rate one above it.")
    require(bool(own.any()), f'a threshold needs texts with the label "{label}", and this file has none.')
    require(
        (~own).sum() >= negatives_needed(rate),
        f"a false-positive rate of {rate:g} needs at least {negatives_needed(rate):,} texts without "
        f'"{label}", and this file has {(~own).sum():,}: add more, or raise --false-positive-rate.',
    )


def _with_threshold(bundle: Bundle, scored: Scored, label: int, own: Bools, rate: float) -> Bundle:
    threshold, name = (
        operating_point(scored, bundle.info.routing, label, own, rate)["threshold"],
        bundle.labels[label],
    )
    assert threshold is not None
    kept = bundle.settings.threshold if bundle.manifest.multi_label else {}
    bundle = replace(bundle, settings=replace(bundle.settings, threshold={**kept, name: threshold}))
    bundle.settings.write(bundle.path / SETTINGS)
    seen = scored.served(bundle.info.routing).holds[~own, label]
    say(
        f'From now on "{name}" holds when its score is at least {threshold:.4g}, and the figures below use '
        f"that. It flags {seen.mean():.2%} of the {len(seen):,} texts without that label, so expect up to "
        f"{wilson_interval(float(seen.mean()), len(seen))[1]:.2%} of new ones."
    )
    return bundle


def run(
    bundle: str,
    data: str,
    text_column: str | None,
    label_column: str | None,
    encoding: str | None,
    false_positive_rate: float,
    set_threshold: str | None,
    json: bool,
    seed: int,
) -> None:
    """Report how well the bundle labels the file, after storing a threshold if one is asked for."""
    require(0 <= false_positive_rate < 1, "--false-positive-rate is a share, such as 0.01.")
    require_seed(seed)
    opened = (classifier := load(bundle)).bundle
    labels, multi_label = opened.labels, opened.manifest.multi_label
    columns = DataConfig(text_column, label_column, encoding=encoding)
    labelled = read_labelled(data, columns, labels if multi_label else ())
    truth = (
        labelled.targets_for(labels, multi_label, f"{data} has a label that the bundle lacks:") >= HOLDS_FROM
    )
    if (own := opened.manifest.language) and (found := language_of(labelled.texts)) and found != own:
        say(
            f"{data} seems to be in {NAMES[found]}, but the bundle learnt {NAMES[own]}. It may flag harmless "
            "texts and miss the rest: build one from texts in that language."
        )
    chosen = classes_of(
        filter(None, [set_threshold]), labels, "--set-threshold names a label that the bundle lacks:"
    )
    for label in chosen:
        _check_enough(labels[label], truth[:, label], false_positive_rate)
    scored = score_with_every_version(classifier, labelled.texts, seed)
    for label in chosen:
        opened = _with_threshold(opened, scored, int(label), truth[:, label], false_positive_rate)
    (show_json if json else _show)(evaluate(opened, scored, labelled.texts, truth, false_positive_rate))
