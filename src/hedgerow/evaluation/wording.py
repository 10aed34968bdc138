"""An evaluation's tables and sentences, for the terminal and for the page."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hedgerow.data.strings import printable
from hedgerow.evaluation.mistakes import CONFIDENT
from hedgerow.runtime.evaluation import REDRAWS, screen_note

WIDEST_MATRIX = 12
TITLES = {"macro_f1": "macro F1", "false_positive_rate": "false positives"}
Report = Mapping[str, Any]


class Section(NamedTuple):
    """A table, whose first row is its header, and what to say of it."""

    title: str
    rows: Sequence[Sequence[str]]
    note: str = ""


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def _percent(share: float | None, interval: Sequence[float] | None = None) -> str:
    bounds = f" ({100 * interval[0]:.1f}–{100 * interval[1]:.1f})" if interval else ""
    return "" if share is None else f"{share:.1%}{bounds}"


def _named(header: list[str], rows: Mapping[str, Mapping[str, Any]]) -> list[list[str]]:
    return [header, *([name, *map(_cell, row.values())] for name, row in rows.items())]


def _first(count: int, most: int) -> str:
    return f" These are the first {most}, and --json gives all." * (count > most)


def summary(report: Report) -> list[str]:
    """The lines that come first."""
    accuracy = "Accuracy (all of a text's labels right)" if report["multi_label"] else "Accuracy"
    lines = [
        f"{accuracy} {report['accuracy']:.3f}, macro F1 {report['macro_f1']:.3f} and weighted F1 "
        f"{report['weighted_f1']:.3f} on {report['texts']} texts. Calibration error "
        f"{report['calibration_error']:.3f}."
    ]
    if "versions" in report:
        lines.append(
            f"{report['close_calls']:.1%} are close calls, and {report['unstable']:.1%} ever change "
            f"label in {REDRAWS} redraws."
        )
    if report.get("screened") or report.get("guaranteed"):
        lines.append(screen_note(report["screened"], report["guaranteed"]))
    return lines


def _labels(report: Report) -> list[Section]:
    header = ["label", "precision", "recall", "F1", "texts", f"threshold at {report['aim']}", "recall there"]
    blank = any(row["threshold"] is None for row in report["classes"].values())
    note = "A blank threshold needs more texts, with that label or without it." * blank
    sections = [Section("Labels", _named(header, report["classes"]), note)]
    if report["confusion"] and len(labels := list(report["classes"])) <= WIDEST_MATRIX:
        counts = ([label, *map(str, row)] for label, row in zip(labels, report["confusion"], strict=True))
        sections.append(Section("Confusion matrix", [["true \\ predicted", *labels], *counts]))
    return sections


def _actions(report: Report) -> Section:
    header = ["action", "of all texts", "that are flagged", "of the flagged texts", "of the harmless texts"]
    rows = [[name, *map(_percent, row.values())] for name, row in report["actions"].items() if row["share"]]
    rate = report["base_rate"]
    note = f"The first two columns are for traffic in which {_percent(rate)} of the texts are flagged ones."
    return Section("Allow, review or remove", [header, *rows], note * bool(rate))


def _groups(groups: Sequence[Report], most: int) -> Section:
    keys = ["recall", "false_positive_rate"] if "recall" in groups[0] else ["accuracy"]
    rows = [
        [own["group"], str(own["texts"]), *(_percent(own[key], own[f"{key}_interval"]) for key in keys)]
        for own in groups[:most]
    ]
    note = "Worst first, with 95% intervals." + _first(len(groups), most)
    note += " For recall and false positives, give --flag." * (len(keys) == 1)
    return Section("Groups", [["group", "texts", *(TITLES.get(key, key) for key in keys)], *rows], note)


def _comparison(first: str, other: Report, most: int, longest: int) -> list[Section]:
    second, changed = other["target"], other["changed"]
    rows = [["", first, second, "difference, in points", "p", "real"]] + [
        [
            TITLES.get(name, name),
            *(_cell(row[key]) for key in ("first", "second")),
            "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(
                *(100 * x for x in (row["difference"], *row["interval"]))
            ),
            _cell(row["p_value"]),
            "yes" if row["real"] else "could be chance",
        ]
        for name, row in other["figures"].items()
    ]
    note = f"They are compared on these labels: {', '.join(map(printable, other['labels']))}."
    shown = [
        [str(own["row"]), printable(own["text"], longest), own["label"], own["first"], own["second"]]
        for own in changed[:most]
    ]
    counts = (
        f"The verdict differs on {len(changed)} rows. Only {printable(first)} is right on "
        f"{other['only_first_right']}, and only {printable(second)} on {other['only_second_right']}."
    )
    table = [["row", "text", "label", first, second], *shown]
    return [
        Section("Side by side", rows, note),
        Section("Changed verdicts", table, counts + _first(len(changed), most)),
    ]


def mistakes(found: Sequence[Report], most: int, longest: int) -> Section:
    """The confident ones."""
    rows = [
        [
            str(own["row"]),
            printable(own["text"], longest),
            own["label"],
            own["prediction"],
            _percent(own["confidence"]),
        ]
        for own in found[:most]
    ]
    note = (
        f"On {len(found)} rows the model is at least {CONFIDENT:.0%} sure that the label is wrong, and on "
        "some it may be. --mistakes writes them to a file." + _first(len(found), most)
    )
    return Section("Confident mistakes", [["row", "text", "label", "prediction", "confidence"], *rows], note)


def sections(report: Report, most: int, longest: int) -> list[Section]:
    """With at most so many groups and rows, and texts cut to `longest` characters."""
    every = _labels(report)
    if "versions" in report:
        header = ["version", "rate", "accuracy", "macro F1", "weighted F1"]
        every.append(Section("Versions", _named(header, report["versions"])))
    if report["by_length"]:
        bands = (list(map(_cell, band.values())) for band in report["by_length"])
        every.append(Section("By length", [["words", "texts", "flagged recall", "false positives"], *bands]))
    if report["actions"]:
        every.append(_actions(report))
    if report["groups"]:
        every.append(_groups(report["groups"], 3 * most))
    if "compare" in report:
        every += _comparison(report["target"], report["compare"], most, longest)
    return every
