"""A bundle's manifest, for people."""

import io
import re

from matplotlib.figure import Figure

from hedgerow.runtime.evaluation import screen_note
from hedgerow.runtime.manifest import DenseFigures, Figures, Manifest, TrialFigures
from hedgerow.runtime.saving import PLOT


def summary_rows(manifest: Manifest) -> list[list[str]]:
    """The first row is the header."""
    named: list[tuple[str, Figures]] = [("dense (torch fp32)", manifest.dense)]
    named += [(f"{version.name} ({version.precision})", version) for version in manifest.versions]
    named += [("bundle", manifest.together)]
    accuracy = "all labels right" if manifest.multi_label else "accuracy"
    return [["model", "rate", accuracy, "macro F1", "texts/s a core", "MB"]] + [
        [
            name,
            f"{row.rate}%" if isinstance(row, TrialFigures) else "",
            f"{row.accuracy:.3f}",
            f"{row.macro_f1:.3f}",
            f"{row.texts_per_core_second:,.0f}" if isinstance(row, DenseFigures) else "",
            f"{row.bytes / 1e6:.1f}",
        ]
        for name, row in named
    ]


def summary_note(manifest: Manifest) -> str:
    """What the bundle lost against its dense model, in words."""
    together, allowed = manifest.together, manifest.config.compression.max_drop
    low, high = together.drop_interval
    miss = together.drop - allowed
    return (
        f"On {together.validation_texts} validation texts the bundle's macro F1 differs from the "
        "dense model's by "
        f"{-together.drop:+z.1f} points (95% interval {-high:+z.1f} to {-low:+z.1f}). "
        + (f"That misses --max-drop {allowed:g} by {miss:.1f}. " if miss >= 0.05 else "")
        + f"{together.close_calls:.0%} of them are close calls, which get a second opinion."
        + (f" {screen_note(together.screened, together.guaranteed)}" if manifest.screen else "")
        + (
            f" It flags {together.groups_flagged:.0%} of harmless sentences about unseen groups."
            if together.groups_flagged is not None
            else ""
        )
    )


def _literal(text: str) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def model_card(manifest: Manifest) -> str:
    """The bundle's README, in which labels stay text."""
    header, *rows = summary_rows(manifest)
    table = "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
    labels = f"Labels: {', '.join(map(_literal, manifest.labels))}."
    if manifest.multi_label:
        thresholds = ", ".join(f"{_literal(label)} {score:g}" for label, score in manifest.thresholds.items())
        labels = f"A text may have several labels, each from its own score: {thresholds}."
    flagged = f" Flagged: {', '.join(map(_literal, manifest.flag))}." if manifest.flag else ""
    teacher = manifest.config.teacher
    taught = f", on labels from {_literal(teacher)}, which the figures take to be right" if teacher else ""
    return (
        f"# A hedgerow text classifier\n\nFine-tuned from {_literal(manifest.config.base)}{taught}. "
        f"{labels}{flagged}\n\n{table}\n\n"
        f"{summary_note(manifest)}\n\n![Macro F1 against speed for each trial]({PLOT})\n\n"
        "The versions were chosen on these texts, so the figures lean high, and none of them measures "
        "evasion. Run `hedgerow evaluate` and `hedgerow audit` on texts that the build never saw.\n"
    )


def sweep_plot(manifest: Manifest) -> bytes:
    """Each trial's macro F1 against its speed, as a PNG."""
    figure = Figure((6.4, 4), layout="constrained")
    axes, dense = figure.subplots(), manifest.dense.macro_f1
    axes.axhline(dense, color="0.3", label="dense model")
    floor = dense - manifest.config.compression.max_drop / 100
    axes.axhline(floor, color="0.3", linestyle=":", label="--max-drop, for the three together")
    for rows, colour, label in ((manifest.sweep, "0.7", "tried"), (manifest.versions, "seagreen", "shipped")):
        speeds, scores = zip(*((row.texts_per_core_second, row.macro_f1) for row in rows), strict=True)
        axes.scatter(speeds, scores, color=colour, label=label, zorder=3)
    for row in manifest.sweep:
        axes.annotate(
            f"{row.rate}%", (row.texts_per_core_second, row.macro_f1), (5, 5), textcoords="offset points"
        )
    axes.set(xlabel="texts a second on one core", ylabel="validation macro F1", title="The sweep over rates")
    axes.margins(0.15)
    axes.legend()
    figure.savefig(image := io.BytesIO(), format="png", dpi=110)
    return image.getvalue()
