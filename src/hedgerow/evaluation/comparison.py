"""`--compare`: two targets on the same texts, and whether they differ by more than chance."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hedgerow.config import require
from hedgerow.data.lists import label_key
from hedgerow.decision import DecisionRule
from hedgerow.evaluation.judged import Judged
from hedgerow.metrics import Bools, Floats, Ints

RESAMPLES, SIGNIFICANCE = 2000, 0.05


def alike(first: Judged, second: Judged) -> tuple[Judged, Judged]:
    """Under the same labels: their own if those agree, and otherwise flagged or not."""
    ours, theirs = (list(map(label_key, one.labels)) for one in (first, second))
    if sorted(ours) == sorted(theirs):
        order = list(map(theirs.index, ours))
        if (first.truth == second.truth[:, order]).all():
            return first, replace(
                first, name=second.name, holds=second.holds[:, order], scores=second.scores[:, order]
            )
    require(
        bool(first.rule.flagged and second.rule.flagged) and bool((first.flagged == second.flagged).all()),
        f"{first.name} and {second.name} have different labels, so they can be compared only on which texts "
        "are flagged: give --flag with the file's labels.",
    )
    return first.flagged_or_not(), second.flagged_or_not()


def _figures(rule: DecisionRule, truth: Bools, holds: Bools, counts: Ints) -> dict[str, Floats]:
    """For each row of `counts`, which says how many texts there are of each kind."""

    def share(part: Bools, whole: Bools) -> Floats:
        return np.asarray(counts @ (part & whole) / np.maximum(counts @ whole, 1))

    seen = counts @ truth + counts @ holds
    f1 = (2 * counts @ (truth & holds) / np.maximum(seen, 1)).sum(1) / np.maximum((seen > 0).sum(1), 1)
    own = {"macro_f1": f1, "accuracy": share((truth == holds).all(1), np.ones(len(truth), bool))}
    flagged, caught = rule.is_flagged(truth), rule.is_flagged(holds)
    rates = {"recall": share(caught, flagged), "false_positive_rate": share(caught, ~flagged)}
    return own | rates if rule.flagged else own


def _differences(first: Judged, second: Judged) -> dict[str, dict[str, Any]]:
    """With a paired bootstrap's interval, and a p-value from swapping each text's two verdicts at random."""
    kinds, counts = np.unique(np.c_[first.truth, first.holds, second.holds], axis=0, return_counts=True)
    (truth, ours, theirs), rng, rule = np.split(kinds, 3, 1), np.random.default_rng(0), first.rule
    drawn = np.r_[[counts], rng.multinomial(counts.sum(), counts / counts.sum(), RESAMPLES)]
    a, b = (_figures(rule, truth, own, drawn) for own in (ours, theirs))
    swapped = rng.binomial(counts, 0.5, (RESAMPLES, len(counts)))
    x, y = (
        _figures(rule, np.r_[truth, truth], np.r_[own], np.c_[counts - swapped, swapped])
        for own in ((ours, theirs), (theirs, ours))
    )
    rows = {}
    for name in a:
        gap = a[name] - b[name]
        chance = float((1 + np.sum(abs(x[name] - y[name]) >= abs(gap[0]) - 1e-12)) / (1 + RESAMPLES))
        rows[name] = {
            "first": float(a[name][0]),
            "second": float(b[name][0]),
            "difference": float(gap[0]),
            "interval": np.quantile(gap[1:], [0.025, 0.975]).tolist(),
            "p_value": chance,
            "real": chance < SIGNIFICANCE,
        }
    return rows


def compared(first: Judged, second: Judged, texts: Sequence[str], rows: Ints) -> dict[str, Any]:
    """Of two that are `alike`. `rows` are the texts' places in the file."""
    changed = np.flatnonzero((first.holds != second.holds).any(1))
    right = [(one.holds == one.truth).all(1) for one in (first, second)]
    return {
        "target": second.name,
        "labels": list(first.labels),
        "figures": _differences(first, second),
        "only_first_right": int((right[0] & ~right[1]).sum()),
        "only_second_right": int((right[1] & ~right[0]).sum()),
        "changed": [
            {
                "row": int(rows[n]) + 1,
                "text": texts[n],
                "label": first.named(first.truth[n]),
                "first": first.named(first.holds[n]),
                "second": first.named(second.holds[n]),
            }
            for n in changed.tolist()
        ],
    }
