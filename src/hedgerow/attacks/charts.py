"""The report's charts, as images that need no other file."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, ScalarFormatter

from hedgerow.attacks.catalogue import ATTACKS
from hedgerow.images import as_image

Summary = Mapping[str, Any]
SHADES = (("#8fcfae", "#17694a"), ("#e5bf8f", "#9a5412"))  # standard and worst case, for each target


@matplotlib.rc_context({"text.parse_math": False})  # names are users' text
def by_attack(summaries: Sequence[Summary]) -> str:
    """Bars of each target's accuracy under each attack."""
    names = list(summaries[0]["attacks"])
    figure = Figure((8, 1.4 + 0.36 * len(names) * len(summaries)), layout="constrained")
    axes, height = figure.subplots(), 0.42 / len(summaries)
    for t, (summary, shades) in enumerate(zip(summaries, SHADES, strict=False)):
        for k, key in enumerate(("standard", "worst_case")):
            rows = [summary["attacks"][name] for name in names]
            values = np.array([row[key] for row in rows], float)
            bounds = np.array([row[f"{key}_interval"] or [np.nan] * 2 for row in rows]).T
            label = f"{summary['target'][-40:]}: {key.replace('_', ' ')}".lstrip("_")
            places = np.arange(len(names)) + (2 * t + k) * height
            axes.barh(places, values, height, xerr=np.abs(bounds - values),
                      color=shades[k], label=label, error_kw={"linewidth": 0.8})  # fmt: skip
        if summary["clean_accuracy"] is not None:
            axes.axvline(summary["clean_accuracy"], color=shades[1], linestyle=":")
    axes.set_yticks(np.arange(len(names)) + 0.42 - height / 2, [ATTACKS[name].title for name in names])
    axes.set(
        xlim=(0, 1), ylim=(len(names) - 0.1, -0.25), xlabel="accuracy under attack (dotted: with no attack)"
    )
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return as_image(figure)


@matplotlib.rc_context({"text.parse_math": False})
def by_queries(summaries: Sequence[Summary]) -> str:
    """Curves of accuracy as an attack is allowed more queries."""
    figure = Figure((8, 4), layout="constrained")
    for axes, summary in zip(
        figure.subplots(1, len(summaries), sharey=True, squeeze=False)[0], summaries, strict=True
    ):
        for n, (name, row) in enumerate(summary["attacks"].items()):
            curve = row["accuracy_by_queries"]
            axes.plot(
                list(map(int, curve)),
                np.array(list(curve.values()), float),
                "--" if n > 9 else "-",
                label=ATTACKS[name].title,
            )
        axes.set_xscale("symlog", linthresh=10)
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.set(title=summary["target"][-40:], xlabel="queries allowed", xlim=(0, None), ylim=(0, 1))
    figure.axes[0].set_ylabel("standard accuracy")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return as_image(figure)


@matplotlib.rc_context({"text.parse_math": False})
def by_tries(summaries: Sequence[Summary]) -> str:
    """Each target's catch rate as an attacker who sees only verdicts goes on trying."""
    axes = (figure := Figure((8, 3.4), layout="constrained")).subplots()
    for summary, (_, colour) in zip(summaries, SHADES, strict=False):
        curve = np.array(summary["same_words"]["caught_by_tries"], float)
        axes.plot(
            curve, "o-", color=colour, markersize=4, clip_on=False, label=summary["target"][-40:].lstrip("_")
        )
    axes.set(xlabel="tries", ylabel="flagged texts still caught", xlim=(0, len(curve) - 1), ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False)
    return as_image(figure)
