"""Operating points: the thresholds that give a false-positive rate, a precision or a share of the texts."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hedgerow.config import require
from hedgerow.decision import ACTIONS
from hedgerow.errors import UserError
from hedgerow.metrics import Bools, Floats, Ints, wilson_interval
from hedgerow.runtime.bundle import Bundle
from hedgerow.runtime.evaluation import Scored
from hedgerow.runtime.routing import Routing

THRESHOLDS = 1 / (1 + np.exp(np.linspace(30, -14, 2**16)))  # evenly spaced as odds
Chooser = Callable[[float], Bools]  # from a threshold to the texts that it picks out


def weights_for(positive: Bools, base_rate: float | None) -> Floats:
    """Each text's share of a traffic in which `base_rate` of the texts are positive, or of the file."""
    if base_rate is None:
        return np.full(len(positive), 1 / len(positive))
    require(0 < base_rate < 1, "--base-rate is a share above 0 and below 1, such as 0.02.")
    require(0 < positive.mean() < 1, "--base-rate needs a file with both flagged and harmless texts.")
    return np.where(positive, base_rate / positive.sum(), (1 - base_rate) / (~positive).sum())


def outcome(chosen: Bools, own: Bools, weights: Floats) -> dict[str, float | None]:
    """What comes of picking out these texts, of which the `own` ones deserve it."""
    share = float(weights[chosen].sum())
    return {
        "share": share,
        "precision": float(weights[chosen & own].sum() / share) if share else None,
        "recall": float(chosen[own].mean()) if own.any() else None,
        "false_positive_rate": float(chosen[~own].mean()) if not own.all() else None,
    }


def by_action(actions: Ints, flagged: Bools, weights: Floats) -> dict[str, dict[str, float | None]]:
    """The `outcome` of each."""
    return {name: outcome(actions == n, flagged, weights) for n, name in enumerate(ACTIONS)}


@dataclass(frozen=True)
class Aim:
    """What a threshold must achieve. `figure` is a key of an `outcome`."""

    figure: str
    value: float

    @classmethod
    def given(cls, false_positive_rate: float | None, precision: float | None, share: float | None) -> Aim:
        """From the options, of which there may be one."""
        values = {"false_positive_rate": false_positive_rate, "precision": precision, "share": share}
        aims = [cls(figure, value) for figure, value in values.items() if value is not None]
        require(len(aims) < 2, "choose only one of --false-positive-rate, --precision and --share.")
        aim = aims[0] if aims else cls("false_positive_rate", 0.01)
        require(0 <= aim.value < 1, f"{aim.option} is a share below 1, such as 0.05.")
        return aim

    @property
    def option(self) -> str:
        """On the command line."""
        return "--" + self.figure.replace("_", "-")

    def __str__(self) -> str:
        what = {"false_positive_rate": "false positives", "precision": "precision", "share": "of the texts"}
        return f"{100 * self.value:g}% {what[self.figure]}"

    def negatives_needed(self, own: Bools, weights: Floats) -> float:
        """With fewer texts that lack the label, the aim would allow less than one of them."""
        rest = float(weights[~own].sum()) or 1.0
        allowed = {
            "false_positive_rate": self.value,
            "precision": (1 - rest) / rest * (1 - self.value) / max(self.value, 1e-9),
            "share": self.value / rest,
        }[self.figure]
        return math.ceil(round(1 / allowed, 6)) if allowed > 0 else math.inf

    def lowest_threshold(self, chooser: Chooser, own: Bools, weights: Floats) -> float | None:
        """That which meets it, if the file has enough texts to tell."""
        if not own.any() or (~own).sum() < max(1, self.negatives_needed(own, weights)):
            return None

        def is_met(threshold: float) -> bool:
            reached = outcome(chooser(threshold), own, weights)[self.figure]
            if reached is None:
                return True
            return reached >= self.value if self.figure == "precision" else reached <= self.value + 1e-12

        return float(THRESHOLDS[min(bisect_left(THRESHOLDS, True, key=is_met), len(THRESHOLDS) - 1)])

    def operating_point(self, chooser: Chooser, own: Bools, weights: Floats) -> dict[str, float | None]:
        """The lowest threshold that meets it, and the recall there."""
        threshold = self.lowest_threshold(chooser, own, weights)
        recall = None if threshold is None else float(chooser(threshold)[own].mean())
        return {"threshold": threshold, "recall_at_threshold": recall}

    def required(self, chooser: Chooser, own: Bools, weights: Floats, label: str) -> tuple[float, str]:
        """The same threshold and a sentence on what it does, or an error that says why there is none."""
        require(self.value > 0, f"no file can show a rate of 0: give {self.option} one above it.")
        require(bool(own.any()), f"a threshold needs texts with the label {label}, and this file has none.")
        if (threshold := self.lowest_threshold(chooser, own, weights)) is None:
            needed = max(1, self.negatives_needed(own, weights))
            raise UserError(
                f"a threshold for {self} needs at least {needed:,} texts without {label}, and this file "
                f"has {(~own).sum():,}: add more, or ask less of {self.option}."
            )
        seen = outcome(chosen := chooser(threshold), own, weights)
        require(bool(chosen.any()), f"no threshold gives {self} on this file: ask less of {self.option}.")
        false = float(chosen[~own].mean())
        return threshold, (
            f"That picks out {seen['share']:.2%} of the texts, with a precision of {seen['precision']:.1%}. "
            f"It takes {false:.2%} of the {(~own).sum():,} texts without {label}, so expect up to "
            f"{wilson_interval(false, int((~own).sum()))[1]:.2%} of new ones."
        )


def by_score(scores: Floats) -> Chooser:
    """For a target that can only be asked."""
    return lambda threshold: scores >= threshold


def by_routing(scored: Scored, routing: Routing, label: int) -> Chooser:
    """Each threshold is tried by routing with it: near one, the drawn version's score is not what decides."""
    return lambda threshold: scored.served(
        replace(routing, rule=routing.rule.with_threshold(label, threshold))
    ).holds[:, label]


def _with(bundle: Bundle, label: int, threshold: float) -> Bundle:
    kept = bundle.settings.threshold if bundle.manifest.multi_label else {}
    return replace(
        bundle, settings=replace(bundle.settings, threshold={**kept, bundle.labels[label]: threshold})
    )


def with_threshold(
    bundle: Bundle, scored: Scored, truth: Bools, labels: Sequence[int], aim: Aim, weights: Floats
) -> tuple[Bundle, list[str]]:
    """With a threshold for each of these labels or, where a text has only one, for them together."""
    routing, notes = bundle.info.routing, []
    if bundle.manifest.multi_label or len(labels) == 1:
        for label in labels:
            name = f'"{bundle.labels[label]}"'
            threshold, note = aim.required(by_routing(scored, routing, label), truth[:, label], weights, name)
            bundle = _with(bundle, label, threshold)
            notes.append(f"From now on {name} holds when its score is at least {threshold:.4g}. {note}")
        return bundle, notes
    others = sorted(set(range(len(bundle.labels))) - set(labels))
    require(len(others) == 1, "a text has one label here, so --set-threshold takes one, or all but one.")
    name, rest = (
        " or ".join(f'"{bundle.labels[label]}"' for label in labels),
        by_routing(scored, routing, *others),
    )
    threshold, note = aim.required(lambda at: ~rest(1 - at), ~truth[:, others[0]], weights, name)
    said = f"From now on a text is {name} when their scores add up to over {threshold:.4g}. {note}"
    return _with(bundle, others[0], 1 - threshold), [said]


def with_review(
    bundle: Bundle, scored: Scored, truth: Bools, aim: Aim, weights: Floats
) -> tuple[Bundle, list[str]]:
    """With the threshold for review. The aim is for the texts that go to people, and not those removed."""
    rule = bundle.rule

    def reviewed(threshold: float) -> Bools:
        own = replace(rule, review=threshold)
        served = scored.served(replace(bundle.info.routing, rule=own))
        return np.asarray(own.actions(served.scores, served.holds) == ACTIONS.index("review"))

    threshold, note = aim.required(reviewed, rule.is_flagged(truth), weights, "a flagged label")
    said = f"From now on a text that is not flagged goes to review from a score of {threshold:.4g}. {note}"
    return replace(bundle, settings=replace(bundle.settings, review=threshold)), [said]
