"""An evaluation as one HTML page, which needs no other file."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hedgerow.data.strings import printable
from hedgerow.data.writing import whole_file
from hedgerow.evaluation import wording
from hedgerow.evaluation.judged import Judged
from hedgerow.images import as_image
from hedgerow.metrics import Bools, Floats, wilson_interval

MOST_ROWS, LONGEST_TEXT, MOST_CURVES, MOST_POINTS, BINS = 50, 400, 8, 400, 10
COLOURS = ("#17694a", "#b8651b", "#3b6fb0", "#a23b72", "#6b6b6b", "#8a8f1d", "#2aa1a8", "#c23b22")
Series = tuple[str, Bools, Floats, Bools]  # a name, and for each text the truth, the score and the verdict


def _series(judged: Judged, pair: Sequence[Judged]) -> list[Series]:
    """For a filter, whether a text is flagged, and otherwise its commonest labels."""
    every = []
    for one in pair or [judged]:
        whose = f"{one.name[-28:]}: " * bool(pair)
        if one.rule.flagged:
            every.append((f"{whose}flagged", one.flagged, one.rule.flagged_score(one.scores), one.caught))
        labels = one.rule.flagged or np.argsort(-one.truth.sum(0), kind="stable").tolist()
        if len(labels) > 1 and not (pair and one.rule.flagged):
            for n in labels[: MOST_CURVES // (len(pair) or 1) - 1]:
                every.append((whose + one.labels[n], one.truth[:, n], one.scores[:, n], one.holds[:, n]))
    return [own for own in every if own[1].any()] or [
        (judged.labels[0], judged.truth[:, 0], judged.scores[:, 0], judged.holds[:, 0])
    ]


def _precision_recall(axes: Axes, series: Series, weights: Floats, colour: str) -> None:
    name, truth, scores, holds = series
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-1))  # equal scores pass a threshold together
    ends = ends[np.unique(np.linspace(0, len(ends) - 1, MOST_POINTS).astype(int))]
    right, total = (weights * truth)[order].cumsum()[ends], weights[order].cumsum()[ends]
    whole = max(float(weights @ truth), 1e-12)
    axes.plot(right / whole, right / total, color=colour, label=printable(name, 44).lstrip("_"))
    if holds.any():
        hits = weights @ (truth & holds)
        axes.plot(hits / whole, hits / (weights @ holds), "o", color=colour, clip_on=False)


def _reliability(axes: Axes, series: Series, colour: str) -> None:
    _, truth, scores, _ = series
    bins = np.minimum((scores * BINS).astype(int), BINS - 1)
    points = [
        (scores[rows].mean(), truth[rows].mean(), rows.sum())
        for n in range(BINS)
        if (rows := bins == n).any()
    ]
    said, seen, _ = np.transpose(points)
    low, high = np.transpose([wilson_interval(share, count) for _, share, count in points])
    axes.plot(said, seen, "o-", color=colour, markersize=4, clip_on=False)
    axes.vlines(said, low, high, color=colour, alpha=0.35)


@matplotlib.rc_context({"text.parse_math": False})  # names are users' text
def _curves(every: Sequence[Series], weights: Floats) -> str:
    left, right = (figure := Figure((9, 4.4), layout="constrained")).subplots(1, 2)
    right.plot([0, 1], [0, 1], ":", color="0.5")
    for series, colour in zip(every, COLOURS, strict=False):
        _precision_recall(left, series, weights, colour)
        _reliability(right, series, colour)
    left.set(title="Precision and recall", xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.01))
    right.set(
        title="Calibration", xlabel="score", ylabel="share that has the label", xlim=(0, 1), ylim=(0, 1)
    )
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return as_image(figure)


def write_page(
    out: Path, report: Mapping[str, Any], judged: Judged, pair: Sequence[Judged], weights: Floats
) -> None:
    """`pair` has the two targets that are compared, if there are two."""
    source = files(__package__).joinpath("page.html").read_text("utf-8")
    tables = wording.sections(report, MOST_ROWS, LONGEST_TEXT)
    page = jinja2.Template(source, autoescape=True).render(
        report=report,
        summary=wording.summary(report),
        curves=_curves(_series(judged, pair), weights),
        sections=[*tables, wording.mistakes(report["mistakes"], MOST_ROWS, LONGEST_TEXT)],
    )
    with whole_file(out) as file:
        file.write(page.encode(errors="replace"))
