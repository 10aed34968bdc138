"""What only a bundle can show of itself: each version's logits, and the routing between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow.decision import DecisionRule
from hedgerow.metrics import Bools, Floats, Ints, quality
from hedgerow.progress import track
from hedgerow.runtime.bundle import Bundle
from hedgerow.runtime.classifier import Classifier
from hedgerow.runtime.inference import run_now, score_texts, screen_scores
from hedgerow.runtime.routing import SCREEN, Routing, Verdicts, gumbel_noise

CHUNK, DRAWS, REDRAWS = 1024, 8, 32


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


def inner_figures(bundle: Bundle, scored: Scored, truth: Bools, judged: Bools) -> dict[str, Any]:
    """Of the screen, the close calls and each version alone. Only the `judged` labels count."""
    routing, rule, rng = bundle.info.routing, bundle.rule, np.random.default_rng(0)
    served = scored.served(routing)
    redrawn = (routing.redraw(scored.logits, rng, scored.screen) for _ in range(REDRAWS))
    changed = [(one.holds != served.holds).any(1) for one in redrawn]
    alone = (quality(truth[:, judged], rule.verdict(logits[:, 0])[:, judged]) for logits in scored.logits)
    return {
        "screened": float(np.mean(served.versions == SCREEN)),
        "guaranteed": guaranteed_share(rule, truth, served),
        "close_calls": float(served.close.mean()),
        "unstable": float(np.any(changed, 0).mean()),
        "versions": {
            version.name: {
                "rate": version.rate,
                "accuracy": own.accuracy,
                "macro_f1": own.macro_f1,
                "weighted_f1": own.weighted_f1,
            }
            for version, own in zip(bundle.manifest.versions, alone, strict=True)
        },
    }
