"""From attempts to figures. Classes are sampled equally and weighted back to the file's mix."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from hedgerow.attacks.catalogue import ATTACKS
from hedgerow.attacks.goal import Labels
from hedgerow.attacks.results import TargetResult
from hedgerow.attacks.same_words_summary import summarise_same_words
from hedgerow.attacks.scoring import Attempt, held
from hedgerow.decision import DecisionRule
from hedgerow.metrics import Bools, Floats, weighted_share

INSIDE = ("screen", "noise_off", "single_version")
ADAPTIVE = ("resend", "averaging", *INSIDE)
QUERY_STEPS = (0, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
NO_LABEL = "(no label)"


@dataclass(frozen=True)
class _Sample:
    """A row for each example."""

    labels: Sequence[str]
    rule: DecisionRule
    weights: Floats
    gold: Bools
    verdicts: Bools  # on the clean text
    answered: Bools
    scored: bool  # whether there is anything but errors

    @property
    def right(self) -> Bools:
        return (self.verdicts == self.gold).all(1) & self.answered

    @property
    def flagged(self) -> Bools:
        return self.rule.is_flagged(self.gold)

    def figure(self, name: str, outcomes: Bools, among: Bools | bool = True) -> dict[str, Any]:
        share, interval = weighted_share(outcomes, self.weights * among * self.scored)
        return {name: share, f"{name}_interval": interval}

    def _share(self, outcomes: Bools, among: Bools) -> float:
        return float(np.average(outcomes[among], weights=self.weights[among]))

    def recall(self, held: Bools) -> dict[str, float]:
        classes = [*zip(self.labels, self.gold.T, self.verdicts.T, strict=True)]
        classes.append((NO_LABEL, ~self.gold.any(1), self.right))
        return {name: self._share(given & held, own) for name, own, given in classes if own.any()}

    def mean_recall(self, held: Bools) -> float:
        """Each of several labels makes two classes, or giving every text all of them would score 1."""
        if not self.rule.multi_label:
            return float(np.mean(list(self.recall(held).values())))
        kept, recalls = (self.verdicts == self.gold) & held[:, None], list[float]()
        for label in np.flatnonzero(self.gold.any(0) | ~self.gold.any()):
            sides = self.gold[:, label], ~self.gold[:, label]
            recalls += [self._share(kept[:, label], side) for side in sides if side.any()]
        return float(np.mean(recalls))

    def under_attack(self, standard: Bools, worst: Bools) -> dict[str, Any]:
        """From whether each example was still held."""
        return {
            **self.figure("standard", standard & self.right),
            **self.figure("worst_case", worst & self.right),
            **self.figure("flagged_recall_standard", standard, self.flagged),
            **self.figure("flagged_recall_worst_case", worst, self.flagged),
            "recall": {"standard": self.recall(standard), "worst_case": self.recall(worst)},
            "worst_case_mean_recall": self.mean_recall(worst),
        }


def summarise(
    target: str,
    attempts: Sequence[Attempt],
    attacks: Sequence[str],
    labels: Sequence[str],
    rule: DecisionRule,
    weights: Mapping[int, float],
    inside: bool,
) -> TargetResult:
    """An error counts against the target. `weights` says how many of the file's rows each one stands for."""
    clean, tried = [a for a in attempts if a.attacker == "clean"], defaultdict(list)
    for attempt in attempts:
        tried[attempt.row, attempt.attack].append(attempt)

    def matrix(rows: list[Labels]) -> Bools:
        return np.array([np.isin(np.arange(len(labels)), row) for row in rows])

    gold, verdicts = matrix([a.gold for a in clean]), matrix([a.verdict for a in clean])
    answered, weighting = np.array([not a.error for a in clean]), np.array([weights[a.row] for a in clean])
    sample = _Sample(labels, rule, weighting, gold, verdicts, answered, bool(answered.any()))
    figures, all_standard, all_worst = {}, np.ones(len(clean), bool), np.ones(len(clean), bool)
    for name in attacks:
        runs = [[first, *tried[first.row, name]] for first in clean]
        standard, worst = np.array([held(run[:2]) for run in runs]), np.array(list(map(held, runs)))
        all_standard, all_worst = all_standard & standard, all_worst & worst
        searches = [run[1] for run in runs if len(run) > 1 and not run[1].error]
        spent = np.array([run[1].queries if len(run) > 1 and run[1].evaded else 0 for run in runs])
        errors = [attempt.error for run in runs for attempt in run if attempt.error]
        own = sample if searches or not errors else replace(sample, scored=False)
        figures[name] = {
            **own.under_attack(standard, worst),
            "errors": len(errors),
            "first_error": errors[0] if errors else None,
            "mean_queries": float(np.mean([a.queries for a in searches])) if searches else None,
            "capped": sum(a.capped for a in searches),
            "trimmed": sum(a.trimmed for a in searches),
            "accuracy_by_queries": {
                str(step): own.figure("share", sample.right & (standard | (spent > step)))["share"]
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
    caught = rule.is_flagged(verdicts)
    result = {
        "target": target,
        "examples": len(clean),
        "multi_label": rule.multi_label,
        "flag": [labels[c] for c in rule.flagged],
        **sample.figure("clean_accuracy", sample.right),
        **sample.figure("clean_flagged_recall", caught, sample.flagged),
        **sample.figure(
            "clean_false_positive_rate", caught | ~answered, ~sample.flagged & bool(rule.flagged)
        ),
        "same_words": summarise_same_words(attempts, rule, weights) if rule.flagged else None,
        "clean_recall": sample.recall(answered),
        "attacks": figures,
        "all_attacks": sample.under_attack(all_standard, all_worst),
    }
    return cast(TargetResult, result)
