"""How long each stage will take here, and how much of a build fits `--minutes`."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hedgerow.compression.rounds import SEGMENT_TEXTS, Round
from hedgerow.errors import UserError
from hedgerow.pipeline.budget import FEWEST_DENSE_STEPS, TrainingBudget
from hedgerow.pipeline.recipe import Recipe
from hedgerow.pipeline.screening import ScreenPlan
from hedgerow.pipeline.timetable import Stage
from hedgerow.progress import watched
from hedgerow.swarm.search import evaluations
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import BATCH
from hedgerow.training.fitting import fit
from hedgerow.training.loop import best_device, has_bfloat16
from hedgerow.training.screen_fitting import SCREEN
from hedgerow.training.teacher import ATTACKED_PROBES, DENSE, SPLICED_FOR_EACH, SPLICED_PROBES, TeacherPlan
from hedgerow.training.transformer import Model
from hedgerow.tune.sweep import waves
from hedgerow.tune.trial import CALIBRATION_TEXTS, HEAD_TEXTS, SPOT_CHECKED, TRIALS, Trial

TIMED_STEPS = 4
SHARES = np.geomspace(1, 0.04, 60)  # of the default's work
TOLERANCE = 1.1  # a build that would overrun --minutes by more is refused
# Seconds that no model's size changes: starting processes, loading word lists and writing checkpoints.
DENSE_START, CUT_START, WAVE_START, TRIAL_START, PACKAGING = 3.0, 2.0, 6.0, 2.0, 4.0
SCREEN_START, SCREEN_TEXT, SCREEN_STEP = 3.0, 0.0006, 0.03


@dataclass(frozen=True)
class Speed:
    """Of the workers together, in seconds."""

    step: float  # a clean step of the dense model
    int8: float  # the dense model on one text, in ONNX Runtime
    exact: float  # the same in torch, in float32


def measure_speed(model: Model, data: TrainingData) -> Speed:
    """From a few steps on texts of the usual length."""
    model, lengths = copy.deepcopy(model).to(best_device()), np.array(list(map(len, data.train.texts)))
    typical = data.train.take(np.argsort(np.abs(lengths - lengths.mean()))[:BATCH])
    times: list[float] = []
    with watched(lambda _: times.append(time.perf_counter())):
        fit(model, data, typical, TIMED_STEPS, "timing", seed=0, clean_steps=TIMED_STEPS)
    step = float(np.diff(times).min())  # Ray's own processes are still starting beside the others
    exact = step / BATCH / 3 * (2.5 if has_bfloat16(best_device()) else 1)
    return Speed(step, exact / 3.5, exact)


def _size(rate: int) -> float:
    """What a cut model's work costs, against the dense model's."""
    return 1.08 - rate / 100


@dataclass(frozen=True)
class Estimate:
    """Prices stages by the texts that they pass through a model. Inference is a third of a training pass."""

    speed: Speed
    validation: int  # texts
    train: int

    @property
    def _inference(self) -> float:
        return self.speed.step / BATCH / 3

    def dense(self, plan: TeacherPlan) -> Stage:
        """Training the teacher, and labelling texts with it."""
        fixed = DENSE_START + self.validation * self._inference
        if plan.taught_texts:
            labelled = min(plan.taught_texts, self.train) + 0.7 * SPLICED_FOR_EACH * plan.taught_texts
            fixed += (
                labelled * self.speed.int8 + 2.5 * min(ATTACKED_PROBES, self.validation) * self._inference
            )
        passes = 2 - min(1, plan.clean_steps / max(1, plan.steps))
        return Stage(DENSE, fixed, plan.steps, passes * self.speed.step, min(plan.steps, FEWEST_DENSE_STEPS))

    def screen(self, plan: ScreenPlan) -> Stage:
        """Training the screen, and labelling the texts for its thresholds. Python bounds its steps."""
        labelled = (0.4 * plan.made_up + 3 * plan.harmless_texts) * self.speed.int8
        return Stage(SCREEN, SCREEN_START + SCREEN_TEXT * self.train + labelled, plan.steps, SCREEN_STEP)

    def after_dense(self, recipe: Recipe) -> list[Stage]:
        """All that follows the teacher."""
        return [*([self.screen(recipe.screen)] if recipe.screen else []), *self.rest(recipe, recipe.rounds)]

    def cut(self, plan: Round) -> Stage:
        """Ranking, searching, retraining and judging."""
        searched = 1.5 * SEGMENT_TEXTS * (evaluations(plan.swarm) + 24 * plan.thorough)
        texts = 4 * plan.ranking_texts + searched + self.validation
        size = _size(plan.rate)
        return Stage(
            plan.name, CUT_START + size * texts * self._inference, plan.steps, 2.9 * size * self.speed.step
        )

    def trials(self, trials: Sequence[Trial]) -> Stage:
        """One wave of them."""
        each = 1.5 * HEAD_TEXTS * self._inference + (SPOT_CHECKED + CALIBRATION_TEXTS) * self.speed.exact
        each += (self.validation + ATTACKED_PROBES + 0.7 * SPLICED_PROBES) * self.speed.int8
        fixed = WAVE_START + sum(TRIAL_START + _size(trial.rate) * each for trial in trials)
        steps = sum(trial.steps for trial in trials)
        training = sum(2.9 * _size(trial.rate) * self.speed.step * trial.steps for trial in trials)
        return Stage(TRIALS, fixed, steps, training / max(1, steps))

    def rest(self, recipe: Recipe, rounds: Sequence[Round]) -> list[Stage]:
        """These rounds, and all that follows them."""
        wave = waves(recipe.trials)[0] if recipe.choose else recipe.trials
        return [*map(self.cut, rounds), self.trials(wave), Stage("packaging", PACKAGING)]

    def seconds(self, recipe: Recipe, share: float = 1.0) -> float:
        """The whole recipe, with this share of its steps."""
        stages = [self.dense(recipe.teacher), *self.after_dense(recipe)]
        return sum(
            stage.fixed + stage.step * max(stage.fewest_steps, share * stage.steps) for stage in stages
        )


def fitted_budget(
    default: TrainingBudget,
    recipe: Callable[[TrainingBudget], Recipe],
    estimate: Estimate,
    minutes: float,
    spent: float,
) -> TrainingBudget:
    """As much of the default as fits in these minutes, of which `spent` seconds have gone."""
    for share in map(float, SHARES):
        budget = replace(default, share=share)
        if (needed := (spent + estimate.seconds(recipe(budget), share)) / 60) <= minutes:
            return budget
    if needed > TOLERANCE * minutes:
        least = math.ceil(10 * needed) / 10
        raise UserError(f"--minutes {minutes:g} is too little: here this build needs at least {least:g}.")
    return budget
