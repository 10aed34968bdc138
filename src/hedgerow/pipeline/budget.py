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
PARTICLES = 3  # in each subpopulation


@dataclass(frozen=True)
class TrainingBudget:
    """An `effort` of 1 suits `REFERENCE_ROWS` rows."""

    effort: float
    seconds: float = 0.0  # the estimate

    @classmethod
    def for_rows(cls, rows: int) -> "TrainingBudget":
        """The default for this many training rows."""
        return cls(float(np.clip(np.sqrt(rows / REFERENCE_ROWS), 0.15, 3)))

    @property
    def dense_steps(self) -> int:
        """Of fine-tuning the dense model."""
        return max(FEWEST_DENSE_STEPS, round(DENSE_STEPS * self.effort))

    @property
    def clean_steps(self) -> int:
        """How many of those come before the adversary starts."""
        return max(FEWEST_CLEAN_STEPS, round(CLEAN_SHARE * self.dense_steps))

    @property
    def taught_texts(self) -> int:
        """How many real texts the teacher labels for its students."""
        return max(600, round(TAUGHT_TEXTS * self.effort))

    def rung_steps(self, rate: int) -> int:
        """Of retraining after a cut to this rate."""
        return max(2, round(self.effort * min(RUNG_STEPS / (1 - rate / 100), MOST_RUNG_STEPS)))

    def finishing_steps(self, rate: int) -> int:
        """Of a trial at this rate."""
        return max(2, round(FINISHING_SHARE * self.rung_steps(rate)))

    def swarm(self, rate: int, seed: int) -> SwarmConfig:
        """Low rates are the dearest to search, and leave the least to choose."""
        iterations = int(np.clip(round(self.effort * rate / 25), 1, 8))
        return SwarmConfig(
            PARTICLES, iterations, segments=1 if self.effort < 0.5 else 2, spread=0.25, seed=seed
        )
