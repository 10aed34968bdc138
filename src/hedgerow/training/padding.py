"""Training texts buried in harmless ones, as an evader would send them."""

import numpy as np

from hedgerow.metrics import Bools, Floats
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Examples

MOST_PIECES = 3


class Padder:
    """A flagged text is padded with any unflagged rows, and any other only with rows of its own labels."""

    def __init__(self, data: TrainingData, rng: np.random.Generator) -> None:
        self.data, self.rng = data, rng
        self.harmless = np.flatnonzero(~data.rule.is_flagged(data.train.truth))

    def _padded(self, text: str, truth: Bools) -> tuple[str, Floats]:
        train, rule, choices = self.data.train, self.data.rule, self.harmless
        gained = np.zeros(len(truth), np.float32)
        if not rule.is_flagged(truth):
            choices = choices[(train.truth[choices] == truth).all(1)]
        if not len(choices):
            return text, gained
        rows = self.rng.choice(choices, self.rng.integers(1, MOST_PIECES + 1))
        parts = [train.texts[row] for row in rows]
        # Pushed out of the window, a text would leave its label to the padding.
        fits = not self.data.tokenizer.encode(f"{parts[0]} {text}").overflowing
        parts.insert(int(self.rng.integers(2)) if fits else 0, text)
        if rule.multi_label:  # the padding brings its own labels along
            gained = train.targets[rows].max(0) * train.truth[rows].any(0)
        return " ".join(parts), gained

    def __call__(self, batch: Examples) -> Examples:
        """The padded texts. Their targets are only those that the padding brought along."""
        texts, gained = zip(*map(self._padded, batch.texts, batch.truth, strict=True), strict=True)
        return Examples(list(texts), np.stack(gained))
