from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hedgerow.cli.display import show_json, show_table
from hedgerow.config import DataConfig, require, require_seed
from hedgerow.data.labelled import classes_of, read_labelled
from hedgerow.progress import say
from hedgerow.runtime.classifier import load
from hedgerow.runtime.evaluation import RESENDS, evaluate
from hedgerow.runtime.settings import SETTINGS

WIDEST_MATRIX = 12


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def _show_rows(header: list[str], rows: Mapping[str, Mapping[str, Any]]) -> None:
    show_table([header, *([name, *map(_cell, row.values())] for name, row in rows.items())])


def _show(report: Mapping[str, Any]) -> None:
    print(
        f"Accuracy {report['accuracy']:.3f}, macro F1 {report['macro_f1']:.3f} and weighted F1 "
        f"{report['weighted_f1']:.3f} on {report['texts']} texts. Calibration error "
        f"{report['calibration_error']:.3f}.\n"
        f"{report['close_calls']:.1%} are close calls, and {report['unstable']:.1%} ever change "
        f"label in {RESENDS} resends."
    )
    threshold = f"threshold at {100 * report['false_positive_rate']:g}% false positives"
    _show_rows(["label", "precision", "recall", "F1", "texts", threshold, "recall there"], report["classes"])
    if len(labels := list(report["classes"])) <= WIDEST_MATRIX:
        rows = {
            label: dict(zip(labels, row, strict=True))
            for label, row in zip(labels, report["confusion"], strict=True)
        }
        _show_rows(["true \\ predicted", *labels], rows)
    _show_rows(["version", "rate", "accuracy", "macro F1", "weighted F1"], report["versions"])
    if report["by_length"]:
        header = ["words", "texts", "flagged recall", "false positives"]
        show_table([header, *(list(map(_cell, band.values())) for band in report["by_length"])])


def run(
    bundle: str,
    data: str,
    text_column: str | None,
    label_column: str | None,
    false_positive_rate: float,
    set_threshold: str | None,
    json: bool,
    seed: int,
) -> None:
    require(0 <= false_positive_rate < 1, "--false-positive-rate is a share, such as 0.01.")
    require_seed(seed)
    classifier, labelled = load(bundle), read_labelled(data, DataConfig(text_column, label_column))
    truth = classes_of(labelled.labels, classifier.labels, f"{data} has a label that the bundle lacks:")
    chosen = classes_of(
        filter(None, [set_threshold]),
        classifier.labels,
        "--set-threshold names a label that the bundle lacks:",
    )
    report = evaluate(classifier, labelled.texts, truth, false_positive_rate, seed)
    (show_json if json else _show)(report)
    for label in (classifier.labels[c] for c in chosen):
        threshold = report["classes"][label]["threshold"]
        require(threshold is not None, f'a threshold needs texts with and without the label "{label}".')
        replace(classifier.bundle.settings, threshold={label: threshold}).write(
            classifier.bundle.path / SETTINGS
        )
        say(f'From now on "{label}" is the verdict when its score is at least {threshold:.4g}.')
