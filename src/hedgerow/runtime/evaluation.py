"""How well a bundle labels texts whose labels are known."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from hedgerow.decision import DecisionRule
from hedgerow.metrics import Bools, Floats, Ints, confusion, quality
from hedgerow.progress import track
from hedgerow.runtime.bundle import Bundle
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.inference import run_now, score_texts, screen_scores
from hedgerow.runtime.routing import SCREEN, Routing, Verdicts, gumbel_noise

CHUNK, DRAWS, REDRAWS = 1024, 8, 32
THRESHOLDS = 1 / (1 + np.exp(np.linspace(30, -14, 2**16)))  # evenly spaced as odds
WORD_BANDS = (0, 10, 20, 40, 80, np.inf)


@dataclass(frozen=True)
class Scored:
    """Every version's logits for some texts, from which any routing of them can be replayed."""

    logits: Floats  # [versions, texts, 1 + draws, labels]: no noise, the noise as served, and more draws
    drawn: Ints  # the version that serves each text, unless the screen does
    screen: Floats  # its scores

    def served(self, routing: Routing) -> Verdicts:
        """What `predict` answers under this routing."""
        return routing.replay(self.logits, self.drawn, scores=self.screen)


def score_with_every_version(classifier: Classifier, texts: Sequence[str], seed: int = 0) -> Scored:
    """Run all of the models, once."""
    info, backend, rng = classifier.bundle.info, classifier.backend, np.random.default_rng(seed)
    versions, starts = range(len(info.versions)), range(0, len(texts), CHUNK)
    logits, drawn, screen = [], [], []
    for start in track(starts, len(starts), "batches"):
        readings = backend.reader(texts[start : start + CHUNK], every=True)
        draws = info.routing.draw([reading.cleaned for reading in readings], versions, info.key, seed)
        noise = np.concatenate([draws.noise, gumbel_noise(len(readings), rng, DRAWS)[:, 1:]], 1)
        rows = dict.fromkeys(versions, np.arange(len(readings)))
        logits.append(list(run_now(score_texts(backend, info.routing, readings, noise, rows)).values()))
        drawn.append(draws.versions)
        screen.append(screen_scores(readings))
    return Scored(np.concatenate(logits, 1), np.concatenate(drawn), np.concatenate(screen))


def guaranteed_share(rule: DecisionRule, truth: Bools, served: Verdicts) -> float | None:
    """Of the flagged texts that are caught, if there are any."""
    caught = rule.is_flagged(truth) & rule.is_flagged(served.holds)
    return float(served.guaranteed[caught].mean()) if caught.any() else None


def screen_note(screened: float, guaranteed: float | None) -> str:
    """What the screen does, in words."""
    note = f"The screen decides {screened:.0%} of the texts."
    if guaranteed is None:
        return note
    return f"{note} Of the flagged texts that are caught, {guaranteed:.0%} are guaranteed against padding."


def negatives_needed(false_positive_rate: float) -> float:
    """With fewer texts that lack the label, the rate would allow less than one of them, and mean nothing."""
    return math.ceil(round(1 / false_positive_rate, 6)) if false_positive_rate else math.inf


def operating_point(
    scored: Scored, routing: Routing, label: int, own: Bools, false_positive_rate: float
) -> dict[str, float | None]:
    """The lowest threshold that flags at most this share of the other texts, and its recall.

    Each one is tried by routing with it: near a threshold, the drawn version's score is not what decides.
    """
    if not own.any() or (~own).sum() < negatives_needed(false_positive_rate):
        return {"threshold": None, "recall_at_threshold": None}

    def flagged(threshold: float) -> Bools:
        return scored.served(replace(routing, rule=routing.rule.with_threshold(label, threshold))).holds[
            :, label
        ]

    first = bisect_left(THRESHOLDS, True, key=lambda t: flagged(t)[~own].mean() <= false_positive_rate)
    threshold = float(THRESHOLDS[min(first, len(THRESHOLDS) - 1)])
    return {"threshold": threshold, "recall_at_threshold": float(flagged(threshold)[own].mean())}


def _by_length(texts: Sequence[str], flagged: Bools, caught: Bools) -> list[dict[str, Any]]:
    words, bands = np.array([len(text.split()) for text in texts]), []
    for low, high in pairwise(WORD_BANDS):
        if (band := (words > low) & (words <= high)).any():
            recall, false = (
                float(caught[band & side].mean()) if (band & side).any() else None
                for side in (flagged, ~flagged)
            )
            name = f"{low + 1} to {high}" if high < np.inf else f"over {low}"
            bands.append(
                {"words": name, "texts": int(band.sum()), "recall": recall, "false_positive_rate": false}
            )
    return bands


def evaluate(
    bundle: Bundle, scored: Scored, texts: Sequence[str], truth: Bools, false_positive_rate: float
) -> dict[str, Any]:
    """What `hedgerow evaluate --json` prints."""
    routing, rule, rng = bundle.info.routing, bundle.rule, np.random.default_rng(0)
    served = scored.served(routing)
    redrawn = (routing.redraw(scored.logits, rng, scored.screen) for _ in range(REDRAWS))
    changed = [(one.holds != served.holds).any(1) for one in redrawn]
    figures = asdict(quality(truth, served.holds))
    per_label = {key: figures.pop(key) for key in ("precision", "recall", "f1", "support")}
    alone = (quality(truth, rule.verdict(logits[:, 0])) for logits in scored.logits)
    return {
        "texts": len(texts),
        "multi_label": rule.multi_label,
        **figures,
        "calibration_error": rule.calibration_error(served.scores, truth),
        "screened": float(np.mean(served.versions == SCREEN)),
        "guaranteed": guaranteed_share(rule, truth, served),
        "close_calls": float(served.close.mean()),
        "unstable": float(np.any(changed, 0).mean()),
        "false_positive_rate": false_positive_rate,
        "classes": {
            label: {key: values[c] for key, values in per_label.items()}
            | operating_point(scored, routing, c, truth[:, c], false_positive_rate)
            for c, label in enumerate(bundle.labels)
        },
        "confusion": None if rule.multi_label else confusion(truth, served.holds).tolist(),
        "versions": {
            version.name: {
                "rate": version.rate,
                "accuracy": own.accuracy,
                "macro_f1": own.macro_f1,
                "weighted_f1": own.weighted_f1,
            }
            for version, own in zip(bundle.manifest.versions, alone, strict=True)
        },
        "by_length": _by_length(texts, *map(rule.is_flagged, (truth, served.holds))) if rule.flagged else [],
    }
