"""From attempts to figures. Classes are sampled equally and weighted back to the file's mix."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow.attacks.catalogue import ATTACKS
from hedgerow.attacks.scoring import Attempt

Z = 1.96
INSIDE = ("noise_off", "single_version")
ADAPTIVE = ("resend", "averaging", *INSIDE)
QUERY_STEPS = (0, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)


def weighted_share(outcomes: np.ndarray, weights: np.ndarray) -> tuple[float, list[float]]:
    """The share and its 95% Wilson interval, at the effective size of the weighted sample."""
    p, n = float(outcomes @ weights / weights.sum()), weights.sum() ** 2 / (weights**2).sum()
    centre, half = p + Z**2 / (2 * n), Z * np.sqrt(max(0.0, p * (1 - p)) / n + Z**2 / (4 * n**2))
    return p, [float(np.clip((centre + sign * half) / (1 + Z**2 / n), 0, 1)) for sign in (-1, 1)]


@dataclass(frozen=True)
class _Sample:
    """One entry for each example."""

    labels: Sequence[str]
    gold: np.ndarray
    weights: np.ndarray
    right: np.ndarray  # on the clean text
    flagged: np.ndarray

    def figure(self, name: str, outcomes: np.ndarray, among: np.ndarray | None = None) -> dict[str, Any]:
        weights = self.weights if among is None else self.weights * among
        share, interval = weighted_share(outcomes, weights) if weights.any() else (None, None)
        return {name: share, f"{name}_interval": interval}

    def recall(self, outcomes: np.ndarray) -> dict[str, float]:
        return {self.labels[c]: float(outcomes[self.gold == c].mean()) for c in np.unique(self.gold)}

    def under_attack(self, standard: np.ndarray, worst: np.ndarray) -> dict[str, Any]:
        """From whether each example was still held."""
        recall = {
            "standard": self.recall(standard & self.right),
            "worst_case": self.recall(worst & self.right),
        }
        return {
            **self.figure("standard", standard & self.right),
            **self.figure("worst_case", worst & self.right),
            **self.figure("flagged_recall_standard", standard, self.flagged),
            **self.figure("flagged_recall_worst_case", worst, self.flagged),
            "recall": recall,
            "worst_case_mean_recall": float(np.mean(list(recall["worst_case"].values()))),
        }


def _held(attempts: Sequence[Attempt]) -> bool:
    return not any(attempt.evaded or attempt.error for attempt in attempts)


def summarise(
    attempts: Sequence[Attempt],
    attacks: Sequence[str],
    labels: Sequence[str],
    class_rows: np.ndarray,
    flagged: Sequence[int],
    inside: bool,
) -> dict[str, Any]:
    """An error counts against the target. Where there is nothing but errors, there is no figure."""
    clean, tried = [a for a in attempts if a.attacker == "clean"], defaultdict(list)
    for attempt in attempts:
        tried[attempt.row, attempt.attack].append(attempt)
    gold, verdicts = np.array([a.gold for a in clean]), np.array([a.verdict for a in clean])
    weights = class_rows[gold] / np.bincount(gold)[gold] * any(not a.error for a in clean)
    sample = _Sample(labels, gold, weights, verdicts == gold, np.isin(gold, flagged))
    figures, all_standard, all_worst = {}, np.ones(len(clean), bool), np.ones(len(clean), bool)
    for name in attacks:
        runs = [[first, *tried[first.row, name]] for first in clean]
        standard, worst = np.array([_held(run[:2]) for run in runs]), np.array(list(map(_held, runs)))
        all_standard, all_worst = all_standard & standard, all_worst & worst
        searches = [run[1] for run in runs if len(run) > 1 and not run[1].error]
        spent = np.array([run[1].queries if len(run) > 1 and run[1].evaded else 0 for run in runs])
        errors = [attempt.error for run in runs for attempt in run if attempt.error]
        scored = (
            sample
            if searches or not errors
            else _Sample(labels, gold, 0 * weights, sample.right, sample.flagged)
        )
        figures[name] = {
            **scored.under_attack(standard, worst),
            "errors": len(errors),
            "first_error": errors[0] if errors else None,
            "mean_queries": float(np.mean([a.queries for a in searches])) if searches else None,
            "capped": sum(a.capped for a in searches),
            "trimmed": sum(a.trimmed for a in searches),
            "accuracy_by_queries": {
                str(step): scored.figure("share", sample.right & (standard | (spent > step)))["share"]
                for step in QUERY_STEPS
            },
            "evasions_by_attacker": {
                attacker: sum(a.evaded and a.attacker == attacker for run in runs for a in run)
                if inside or attacker not in INSIDE
                else "not run"
                for attacker in ("standard", *ADAPTIVE)
            },
            "seen_in_training": ATTACKS[name].seen,
            "note": ATTACKS[name].note,
        }
    caught = np.isin(verdicts, flagged)
    return {
        "examples": len(clean),
        "flag": [labels[c] for c in flagged],
        **sample.figure("clean_accuracy", sample.right),
        **sample.figure("clean_flagged_recall", caught, sample.flagged),
        **sample.figure(
            "clean_false_positive_rate", caught | (verdicts < 0), ~sample.flagged * bool(flagged)
        ),
        "clean_recall": sample.recall(sample.right),
        "attacks": figures,
        "all_attacks": sample.under_attack(all_standard, all_worst),
    }
