"""The docs' pictures. Each takes every comparison's figures, by name."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from benchmarks.report.tables import HEADLINE, INT8, LINEAR

OURS, LINEAR_COLOUR, OTHERS, OTHERS_LIGHT = "#17694a", "#d08a2e", "#62676e", "#c3c7cc"


def _grid(rows, columns, height, **options):
    figure = Figure((10, height), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **options)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid


def headline(results):
    figure, [row] = _grid(1, len(HEADLINE), 1.9, sharey=True)
    models = results["headline"]["models"]
    for axes, (title, (key, show)) in zip(row, HEADLINE.items(), strict=True):
        values = [own[key] for own in models.values()]
        bars = axes.barh(list(models), values, color=[OURS, OTHERS, OTHERS_LIGHT])
        axes.bar_label(bars, list(map(show, values)), padding=3)
        axes.set(title=title, xticks=[], xlim=(0, 1.3 * (max(values) if key == "speed" else 1)))
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(left=False)
    row[0].invert_yaxis()
    return figure


def overview(results):
    figure, [[accuracy, attacked]] = _grid(1, 2, 3.8, sharey=True)
    peers = {"hedgerow": ("hedgerow", OURS), INT8: ("plain", OTHERS), LINEAR: ("linear", LINEAR_COLOUR)}
    titles = [title for title in results["filters"] if title in results["peers"]]
    for title, marker in zip(titles, "os^D", strict=False):
        own, timed = results["filters"][title], results["peers"][title]
        for name, (audit, colour) in peers.items():
            speed, style = timed[name]["batched"]["median"], {"marker": marker, "color": colour, "s": 45}
            accuracy.scatter(timed[name]["macro_f1"], speed, **style)
            attacked.scatter(100 * own["audits"][audit]["caught"], speed, **style)
        attacked.scatter([], [], marker=marker, facecolor="white", edgecolor="black", label=title)
    for name, (_, colour) in peers.items():
        attacked.plot([], [], color=colour, linewidth=6, label=name.replace(INT8, "the same base, in int8"))
    accuracy.set(yscale="log", ylabel="texts a second on two cores", xlabel="macro F1 on the test file")
    accuracy.yaxis.set_major_formatter("{x:,.0f}")
    accuracy.set_yticks([300, 1000, 3000, 10_000], minor=False)
    accuracy.minorticks_off()
    attacked.set(xlim=(-4, 100), xlabel="% caught after every attack")
    attacked.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def curves(results):
    figure, grid = _grid(2, len(results["curves"]), 5.6, sharex=True)
    for column, (dataset, methods) in zip(grid.T, results["curves"].items(), strict=True):
        for n, (name, own) in enumerate(methods.items()):
            ours, style = "ExPSO" in name, "--" if "printed" in name else "-"
            colour = "black" if ours else colormaps["tab10"](n - 2)
            for axes in column if name.endswith("default") else [column[int("PSO" not in name)]]:
                axes.plot(own["losses"], style, color=colour, linewidth=2 if ours else 1.2, label=name)
        column[0].set_title(dataset.upper())
        column[1].set_xlabel("epoch")
    for row in grid:
        row[0].set_ylabel("training loss")
        row[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def rates(results):
    figure, grid = _grid(2, len(results["rates"]), 5.6)
    every = sorted({int(rate) for ladder in results["rates"].values() for rate in ladder})
    colours = dict(zip(every, colormaps["viridis"](np.linspace(0, 0.9, len(every))), strict=True))
    for (speed, accuracy), (dataset, ladder) in zip(grid.T, results["rates"].items(), strict=True):
        for rate, own in ladder.items():
            line = own["texts_a_second"]
            speed.plot(list(line), list(line.values()), color=colours[int(rate)], label=f"{rate}%")
        speed.set(title=dataset.upper(), xlabel="texts in a batch", ylim=(0, None))
        for key, label, style in (("accuracy", "accuracy", "o-"), ("macro_f1", "macro F1", ".:")):
            values = [own[key] for own in ladder.values()]
            accuracy.plot(list(map(int, ladder)), values, style, color=OURS, label=label)
        accuracy.set(xlabel="rate, %", ylim=(0.7, 1))
    for row, label in zip(grid, ("texts a second", "on the test file"), strict=True):
        row[0].set_ylabel(label)
        row[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def coherence(results):
    figure, [row] = _grid(1, len(results["coherence"]), 3, sharey=True)
    for axes, (dataset, models) in zip(row, results["coherence"].items(), strict=True):
        keys = "whislo", "q1", "med", "q3", "whishi"
        boxes = [dict(zip(keys, own, strict=True), label=name) for name, own in models.items()]
        axes.bxp(boxes, showfliers=False, medianprops={"color": OURS, "linewidth": 2})
        axes.axhline(0, color=OTHERS_LIGHT, zorder=0)
        axes.set_title(dataset.upper())
    row[0].set_ylabel("cosine with the dense gradient")
    return figure


PLOTS = (headline, overview, curves, rates, coherence)
