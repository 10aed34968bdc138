"""How much work each stage gets. It is counted in steps, so that a seed gives one result anywhere."""

from dataclasses import dataclass

import numpy as np

from hedgerow.swarm.search import SwarmConfig

REFERENCE_ROWS = 8000  # the steps below suit this many rows, and grow with their square root
DENSE_STEPS, CLEAN_SHARE = 270, 0.15
RUNG_STEPS, MOST_RUNG_STEPS = 17, 70  # a step is cheaper on a smaller model, so it gets more of them
FEWEST_DENSE_STEPS, FEWEST_CLEAN_STEPS = 45, 40  # with fewer, no budget buys a model worth cutting
TAUGHT_TEXTS = 4500  # enough that no rung sees a text twice
FINISHING_SHARE = 0.45
# The screen learns words, so its work grows with the square root of their number.
REFERENCE_WORDS, SCREEN_STEPS, MADE_UP_TEXTS, HARMLESS_TEXTS = 2500, 600, 6000, 640
PARTICLES = 3  # in each subpopulation
ITERATIONS, MOST_ITERATIONS, SPREAD = 8, 10, 0.3


@dataclass(frozen=True)
class TrainingBudget:
    """An `effort` of 1 suits `REFERENCE_ROWS` rows.

    `share` is how much of it `--minutes` is expected to afford. That sizes all but the steps of training,
    which the clock cuts short.
    """

    effort: float
    share: float = 1.0
    words: int = REFERENCE_WORDS  # different ones in the training texts

    @classmethod
    def for_rows(cls, rows: int, words: int = REFERENCE_WORDS) -> TrainingBudget:
        """The default for this many training rows."""
        return cls(float(np.clip(np.sqrt(rows / REFERENCE_ROWS), 0.15, 3)), words=words)

    @property
    def _screen_effort(self) -> float:
        return float(np.clip(np.sqrt(self.words / REFERENCE_WORDS), 0.2, 2.6))

    @property
    def made_up_texts(self) -> int:
        """How many with new words the teacher labels for the screen."""
        return max(200, round(MADE_UP_TEXTS * self.share * min(self._screen_effort, 1.2) ** 2))

    @property
    def dense_steps(self) -> int:
        """Of fine-tuning the dense model."""
        return max(FEWEST_DENSE_STEPS, round(DENSE_STEPS * self.effort))

    @property
    def clean_steps(self) -> int:
        """How many of those come before the adversary starts."""
        return max(FEWEST_CLEAN_STEPS, round(CLEAN_SHARE * self.share * self.dense_steps))

    @property
    def taught_texts(self) -> int:
        """How many real texts the teacher labels for its students."""
        return max(600, round(TAUGHT_TEXTS * self.share * self.effort))

    @property
    def screen_steps(self) -> int:
        """Of training the screen."""
        return round(SCREEN_STEPS * self._screen_effort)

    @property
    def harmless_texts(self) -> int:
        """How many untidy ones the screen's thresholds are chosen on."""
        return max(64, round(HARMLESS_TEXTS * self.share * self.effort))

    def rung_steps(self, rate: int) -> int:
        """Of retraining after a cut to this rate."""
        return max(2, round(self.effort * min(RUNG_STEPS / (1 - rate / 100), MOST_RUNG_STEPS)))

    def finishing_steps(self, rate: int) -> int:
        """Of a trial at this rate."""
        return max(2, round(FINISHING_SHARE * self.rung_steps(rate)))

    def swarm(self, seed: int) -> SwarmConfig:
        """The search for one cut."""
        effort = self.share * self.effort
        iterations = int(np.clip(ITERATIONS * effort, 1, MOST_ITERATIONS))
        segments = 1 + (effort >= 0.5)
        final_segments = segments * (iterations > 1)
        return SwarmConfig(PARTICLES, iterations, segments, SPREAD, seed=seed, final_segments=final_segments)
