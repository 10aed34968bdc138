"""Comparing a model with the dense one on the validation split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hedgerow.decision import HOLDS_FROM, Calibration, DecisionRule
from hedgerow.metrics import Bools, Floats, Ints, expected_f1, quality
from hedgerow.runtime.screening import Screened, ScreenRule, Thresholds
from hedgerow.runtime.tokens import Windows, tokenize
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import infer
from hedgerow.training.transformer import Model
from hedgerow.training.workers import shared_out

RECALL_CAP = 0.1
SCREEN_SHARE = 1 / 3  # of the chances that stand in for the labels
SEEN_SHARE = 0.3  # of a cautious drop
HOPELESS = 2.5  # points past --max-drop, more than finishing and voting win back
FEWEST_JUDGED = 20  # validation texts with one of several labels. With fewer, its F1 is mostly chance


def flat(texts: Sequence[Windows]) -> Windows:
    """All the texts' windows, in order."""
    return [window for windows in texts for window in windows]


def pooled(rule: DecisionRule, logits: Floats, texts: Sequence[Windows]) -> Floats:
    """From [windows, labels] to [texts, labels]."""
    return rule.pool(logits[:, None], list(map(len, texts)))[:, 0]


def whole_text_logits(model: Model, data: TrainingData, texts: Sequence[str]) -> Floats:
    """Over all of each text's windows, as a bundle scores it."""
    windows = tokenize(data.tokenizer, texts)
    return pooled(data.rule, shared_out(lambda ids: infer(model, ids)[1], flat(windows)), windows)


@dataclass(frozen=True)
class QualityCheck:
    """Whether verdicts on the validation texts stay close enough to the dense model's."""

    rule: DecisionRule
    targets: Floats
    logits: Floats  # the dense model's
    max_drop: float
    # Where a screen will stand before the versions: its thresholds so far, and its scores.
    thresholds: Thresholds | None = None
    scores: Floats | None = None

    @cached_property
    def screened(self) -> Screened | None:
        """What the screen makes of the validation texts."""
        if self.thresholds is None or self.scores is None:
            return None
        return ScreenRule(self.thresholds, self.rule, self.targets.shape[1])(self.scores)

    @cached_property
    def truth(self) -> Bools:
        """The labels that each text has."""
        return self.targets >= HOLDS_FROM

    @cached_property
    def calibration(self) -> Calibration:
        """The dense model's."""
        return self.rule.calibration(self.logits, self.targets)

    @cached_property
    def dense(self) -> Bools:
        """The dense model's verdicts."""
        return self.rule.verdict(self.calibration(self.logits))

    @cached_property
    def judged(self) -> Bools:
        """The labels that count. Among several labels a text, rare ones must not decide the whole build."""
        support = self.truth.sum(0)
        return support >= (min(FEWEST_JUDGED, support.max()) if self.rule.multi_label else 0)

    def verdicts(self, logits: Floats) -> Bools:
        """Those of a model that is not calibrated yet, at their best."""
        return self.at_best(self.rule.verdict(self.rule.calibration(logits, self.targets)(logits) + self.say))

    @cached_property
    def say(self) -> Floats:
        """What the screen adds to any version's logits."""
        if self.thresholds is None or self.scores is None:
            return np.zeros_like(self.logits)
        return ScreenRule(self.thresholds, self.rule, self.targets.shape[1]).say(self.scores)

    def served(self, verdicts: Bools) -> Bools:
        """With the screen's own verdicts on the texts that it decides."""
        if self.screened is None:
            return verdicts
        return np.where(self.screened.decided[:, None], self.rule.verdict(self.screened.logits), verdicts)

    def at_best(self, verdicts: Bools) -> Bools:
        """Behind the screen or not, whichever loses less, since its thresholds can still give way."""
        return min(verdicts, self.served(verdicts), key=self.cautious_drop)

    def with_thresholds(self, thresholds: Thresholds) -> QualityCheck:
        """The same check behind other thresholds of the screen, without calibrating again."""
        other = replace(self, thresholds=thresholds)
        vars(other).update(calibration=self.calibration, dense=self.dense)
        return other

    def macro_f1(self, verdicts: Bools) -> float:
        """Over the labels that count. Accuracy would not notice a rare class going missing."""
        return quality(self.truth[:, self.judged], verdicts[:, self.judged]).macro_f1

    def drop(self, verdicts: Bools) -> float:
        """Points of macro F1 lost."""
        return 100 * (self.macro_f1(self.dense) - self.macro_f1(verdicts))

    @cached_property
    def _chances(self) -> Floats:
        chances = self.rule.scores(self.calibration(self.logits))
        if self.screened:  # or it would count as wrong wherever the two disagree
            chances += SCREEN_SHARE * (self.rule.scores(self.screened.logits) - chances)
        return chances

    def cautious_drop(self, verdicts: Bools) -> float:
        """The drop seen or, if more, its blend with the drop that the dense model's scores predict.

        The first is off by about a point on a thousand texts, so the fastest of many candidates to
        pass it is mostly the luckiest. The second hardly depends on which labels the split drew, but
        takes the dense model to be right in every disagreement.
        """
        before, after = (expected_f1(self._chances, v)[self.judged].mean() for v in (self.dense, verdicts))
        seen = self.drop(verdicts)
        return max(seen, SEEN_SHARE * seen + (1 - SEEN_SHARE) * 100 * float(before - after))

    def allows(self, draws: Sequence[Bools], drop: float) -> bool:
        """Whether these verdicts, as served, keep each label's recall and lose at most `drop` on average."""
        served = list(map(self.served, draws))
        return self.keeps_recall(served[0]) and bool(np.mean(list(map(self.cautious_drop, served))) <= drop)

    def _hits(self, verdicts: Bools) -> Ints:
        return (self.truth & verdicts).sum(0)[self.judged]

    def keeps_recall(self, verdicts: Bools) -> bool:
        """No label loses over a tenth of its recall. A small one may lose what chance would, but not most."""
        had = self._hits(self.dense)
        allowed = np.maximum(RECALL_CAP * self._hits(self.truth), np.minimum(np.sqrt(had), had // 2))
        return bool((had - self._hits(verdicts) <= allowed).all())

    def abandons_a_label(self, verdicts: Bools) -> bool:
        """Whether it finds under half of what the dense model finds of some label."""
        had = self._hits(self.dense)
        fewest = FEWEST_JUDGED // 2 if self.rule.multi_label else 2
        return bool(((had >= fewest) & (2 * self._hits(verdicts) < had)).any())

    def hopeless(self, verdicts: Bools, slack: float = HOPELESS) -> bool:
        """Whether it is too far behind to be worth finishing."""
        return self.cautious_drop(verdicts) > self.max_drop + slack or self.abandons_a_label(verdicts)
