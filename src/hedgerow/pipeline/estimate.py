"""How long a build will take here, and the budget that fits `--minutes`."""

import copy
import time

import numpy as np

from hedgerow.config import BuildConfig
from hedgerow.pipeline.budget import TrainingBudget
from hedgerow.pipeline.recipe import Recipe, build_recipe
from hedgerow.swarm.search import RULES
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import BATCH
from hedgerow.training.fitting import fit
from hedgerow.training.loop import best_device
from hedgerow.training.transformer import Model
from hedgerow.tune.sweep import FIRST_WAVE

LEAST_EFFORT = 0.05
START_SECONDS, SWARM_START_SECONDS = 20, 25


def _steps(recipe: Recipe, data: TrainingData) -> float:
    """In clean training steps of the dense model. An inference pass over a batch is a third of one."""
    checks, teacher = len(data.validation) / BATCH / 3, recipe.teacher
    total = 1.9 * teacher.steps - 0.9 * teacher.clean_steps + checks + 6
    total += (min(teacher.taught_texts, len(data.train)) + 1.5 * teacher.taught_texts) / BATCH / 3
    for plan in recipe.rounds:
        swarm = plan.swarm
        evaluations = RULES * swarm.particles * (swarm.iterations + 1) * sum(range(swarm.segments + 1))
        total += (1.1 - plan.rate / 150) * (2.6 * plan.steps + evaluations / 2 + checks + 14)
    # A sweep seldom ends with its first wave, so it is priced at the slower rates of a later one.
    for trial in recipe.trials[2 : 2 + FIRST_WAVE] if recipe.choose else recipe.trials:
        total += (1.1 - trial.rate / 150) * (2.6 * trial.steps + 3 * checks + 20 * trial.heads)
    return total


def _step_seconds(model: Model, data: TrainingData) -> float:
    """The best of a few tries, since Ray is still starting beside them."""
    model, lengths = copy.deepcopy(model).to(best_device()), np.array(list(map(len, data.train.texts)))
    typical, tries = data.train.take(np.argsort(np.abs(lengths - lengths.mean()))[:BATCH]), []
    for _ in range(5):
        start = time.perf_counter()
        fit(model, data, typical, 1, "timing", seed=0, clean_steps=1)
        tries.append(time.perf_counter() - start)
    return min(tries)


def plan_budget(model: Model, data: TrainingData, config: BuildConfig) -> TrainingBudget:
    """Time a few steps, estimate the whole, and shrink the effort until it fits `--minutes`."""
    step, effort = _step_seconds(model, data), TrainingBudget.for_rows(len(data.train)).effort
    while True:
        recipe = build_recipe(config, TrainingBudget(effort), model, knows_labels=False)
        seconds = START_SECONDS + SWARM_START_SECONDS * bool(recipe.rounds) + step * _steps(recipe, data)
        if config.minutes is None or seconds <= 60 * config.minutes or effort < LEAST_EFFORT:
            return TrainingBudget(effort, seconds)
        effort *= 0.97
