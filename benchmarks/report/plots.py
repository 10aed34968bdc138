"""The docs' pictures. Each takes every comparison's figures, by name."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from benchmarks.report.tables import mean_of

OURS, OURS_LIGHT, OTHERS, OTHERS_LIGHT = "#17694a", "#8fcfae", "#62676e", "#c3c7cc"


def _grid(rows, columns, height, **options):
    figure = Figure((10, height), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **options)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid


def _shades(names, ours, others):
    return [ours if name == "hedgerow" else others for name in names]


def overview(results):
    figure, [[attacked, speed]] = _grid(1, 2, 3.5)
    means = {name: mean_of(row) for name, row in results["defences"]["mr"].items()}
    names = sorted(means, key=lambda name: means[name]["worst_case"])
    standard, worst = ([means[name][key] for name in names] for key in ("standard", "worst_case"))
    bars = attacked.barh(names, standard, color=_shades(names, OURS_LIGHT, OTHERS_LIGHT))
    attacked.barh(names, worst, color=_shades(names, OURS, OTHERS))
    attacked.bar_label(bars, [f"{a:.2f} / {b:.2f}" for a, b in zip(standard, worst, strict=True)], padding=3)
    attacked.set(xlim=(0, 0.8), xlabel="mean of four attacks: as published (light) / worst case (dark)")
    attacked.set_title("Accuracy under attack, on movie reviews")

    models = {name: own for name, own in results["peers"]["MR"].items() if "our graph" not in name}
    names = sorted(models, key=lambda name: models[name]["batched"]["median"])
    speeds = [models[name]["batched"]["median"] for name in names]
    bars = speed.barh(names, speeds, 0.6, color=_shades(names, OURS, OTHERS))
    labels = [f"{own:,.0f} ({models[name]['accuracy']:.3f})" for name, own in zip(names, speeds, strict=True)]
    speed.bar_label(bars, labels, padding=3)
    speed.set(xlim=(0, 1.35 * max(speeds)), xlabel="texts a second on two cores (clean accuracy)")
    speed.set_title("Speed, beside the same model uncut")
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
    for (speed, accuracy), (dataset, ladder) in zip(grid.T, results["rates"].items(), strict=True):
        for (rate, own), shade in zip(ladder.items(), np.linspace(0, 0.9, len(ladder)), strict=True):
            line = own["texts_a_second"]
            speed.plot(list(line), list(line.values()), color=colormaps["viridis"](shade), label=f"{rate}%")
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


PLOTS = (overview, curves, rates, coherence)
