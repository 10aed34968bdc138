"""How much work each stage gets. It is counted in steps, so that a seed gives one result anywhere."""

import copy
import time
from dataclasses import dataclass, replace

import numpy as np

from hedgerow.config import LADDER, VERSIONS, BuildConfig
from hedgerow.swarm.search import RULES, SwarmConfig
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import BATCH
from hedgerow.training.fitting import fit
from hedgerow.training.loop import best_device
from hedgerow.training.transformer import Model

REFERENCE_ROWS = 8000  # the steps below suit this many rows, and grow with their square root
DENSE_STEPS, CLEAN_SHARE = 270, 0.15
RUNG_STEPS, MOST_RUNG_STEPS = 17, 70  # a step is cheaper on a smaller model, so it gets more of them
FEWEST_DENSE_STEPS, FEWEST_CLEAN_STEPS = 45, 40  # with fewer, no budget buys a model worth cutting
TAUGHT_TEXTS = 4500  # enough that no rung sees a text twice
FINISHING_SHARE = 0.45
PARTICLES = 3  # in each subpopulation
LEAST_EFFORT = 0.05


@dataclass(frozen=True)
class TrainingBudget:
    effort: float
    seconds: float = 0.0  # the estimate

    @property
    def dense_steps(self) -> int:
        return max(FEWEST_DENSE_STEPS, round(DENSE_STEPS * self.effort))

    @property
    def clean_steps(self) -> int:
        return max(FEWEST_CLEAN_STEPS, round(CLEAN_SHARE * self.dense_steps))

    @property
    def taught_texts(self) -> int:
        return max(600, round(TAUGHT_TEXTS * self.effort))

    def rung_steps(self, rate: int) -> int:
        return max(2, round(self.effort * min(RUNG_STEPS / (1 - rate / 100), MOST_RUNG_STEPS)))

    def finishing_steps(self, rate: int) -> int:
        return max(2, round(FINISHING_SHARE * self.rung_steps(rate)))

    def swarm(self, rate: int, seed: int) -> SwarmConfig:
        """Low rates are the dearest to search, and leave the least to choose."""
        iterations = int(np.clip(round(self.effort * rate / 25), 1, 8))
        return SwarmConfig(
            PARTICLES, iterations, segments=1 if self.effort < 0.5 else 2, spread=0.25, seed=seed
        )

    def cost(self, config: BuildConfig, task: TrainingData) -> float:
        """In clean training steps of the dense model. An inference pass over a batch is a third of one."""
        checks = len(task.validation) / BATCH / 3
        if config.hot_fix:
            return 3 * checks + 45
        if config.plain:
            return self.dense_steps + 4 * checks
        total = 1.9 * self.dense_steps - 0.9 * self.clean_steps + checks + 6
        total += (min(self.taught_texts, len(task.train)) + 1.5 * self.taught_texts) / BATCH / 3
        rates = sorted(config.compression.rates or LADDER)
        for rate in filter(None, rates):
            swarm = self.swarm(rate, 0)
            evaluations = RULES * swarm.particles * (swarm.iterations + 1) * sum(range(swarm.segments + 1))
            total += (1.1 - rate / 150) * (2.6 * self.rung_steps(rate) + evaluations / 2 + checks + 14)
        trials = rates * VERSIONS if config.compression.rates else rates[1:]
        for rate in trials[: VERSIONS + (not config.compression.rates)]:
            total += (1.1 - rate / 150) * (2.6 * self.finishing_steps(rate) + 3 * checks + 14)
        return total


def _step_seconds(model: Model, task: TrainingData) -> float:
    """The best of a few tries, since Ray is still starting beside them."""
    model, lengths = copy.deepcopy(model).to(best_device()), np.array(list(map(len, task.train.texts)))
    typical, tries = task.train.take(np.argsort(np.abs(lengths - lengths.mean()))[:BATCH]), []
    for _ in range(5):
        start = time.perf_counter()
        fit(model, task, typical, 1, "timing", seed=0, clean_steps=1)
        tries.append(time.perf_counter() - start)
    return min(tries)


def plan_budget(model: Model, task: TrainingData, config: BuildConfig) -> TrainingBudget:
    """Time a few steps, estimate the whole, and shrink the effort until it fits `--minutes`."""
    step, overhead = _step_seconds(model, task), 20 if config.plain else 45
    budget = TrainingBudget(float(np.clip(np.sqrt(len(task.train) / REFERENCE_ROWS), 0.15, 3)))
    while True:
        budget = replace(budget, seconds=overhead + step * budget.cost(config, task))
        if config.minutes is None or budget.seconds <= 60 * config.minutes or budget.effort < LEAST_EFFORT:
            return budget
        budget = TrainingBudget(0.97 * budget.effort)
