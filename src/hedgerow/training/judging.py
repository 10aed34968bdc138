"""Comparing a model with the dense one on the validation split."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hedgerow.metrics import Floats, Ints, best_temperature, expected_macro_f1, quality, softmax
from hedgerow.runtime.tokens import per_text, tokenize
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import infer
from hedgerow.training.transformer import Model

RECALL_CAP = 0.1
HOPELESS = 2.5  # points past --max-drop, more than finishing and voting win back


def whole_text_logits(model: Model, task: TrainingData, texts: Sequence[str]) -> Floats:
    """Over all of each text's windows, as a bundle scores it."""
    windows = tokenize(task.tokenizer, texts)
    _, logits = infer(model, [window for text in windows for window in text])
    return per_text(logits[:, None], windows, task.flagged)[:, 0]


@dataclass(frozen=True)
class QualityCheck:
    truth: Ints
    logits: Floats  # the dense model's
    max_drop: float

    @property
    def classes(self) -> int:
        return self.logits.shape[1]

    @property
    def dense(self) -> Ints:
        return self.logits.argmax(1)

    @cached_property
    def _chances(self) -> Floats:
        return softmax(self.logits / best_temperature(self.truth, self.logits))

    def drop(self, verdicts: Ints) -> float:
        """Points of macro F1 lost. Accuracy would not notice a rare class going missing."""
        before, after = (quality(self.truth, v, self.classes).macro_f1 for v in (self.dense, verdicts))
        return 100 * (before - after)

    def cautious_drop(self, verdicts: Ints) -> float:
        """The larger of the drop seen and the drop that the dense model's calibrated scores predict.

        The first is off by about a point on a thousand texts, so the fastest of many candidates to
        pass it is mostly the luckiest. The second hardly depends on which labels the split drew.
        """
        before, after = (expected_macro_f1(self._chances, v) for v in (self.dense, verdicts))
        return max(self.drop(verdicts), 100 * (before - after))

    def hits(self, verdicts: Ints) -> Ints:
        return np.bincount(self.truth[verdicts == self.truth], minlength=self.classes)

    def keeps_recall(self, verdicts: Ints) -> bool:
        """No class loses over a tenth of its recall. A tiny one may lose three texts, but not most."""
        had, support = self.hits(self.dense), np.bincount(self.truth, minlength=self.classes)
        allowed = np.maximum(RECALL_CAP * support, np.minimum(3, had // 2))
        return bool((had - self.hits(verdicts) <= allowed).all())

    def abandons_a_class(self, verdicts: Ints) -> bool:
        """Whether it finds under half of what the dense model finds of some class."""
        had = self.hits(self.dense)
        return bool(((had >= 2) & (2 * self.hits(verdicts) < had)).any())

    def hopeless(self, verdicts: Ints, slack: float = HOPELESS) -> bool:
        return self.cautious_drop(verdicts) > self.max_drop + slack or self.abandons_a_class(verdicts)
