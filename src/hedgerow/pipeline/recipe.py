"""What a build does, as one value. This is the only place where kinds of build differ in their training."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from hedgerow.compression.rounds import Round, weights_left
from hedgerow.config import LADDER, SPARSITY, VERSIONS, BuildConfig
from hedgerow.pipeline.budget import TrainingBudget
from hedgerow.training.teacher import TeacherPlan
from hedgerow.training.transformer import Model
from hedgerow.tune.trial import Trial

KNOWN_LABELS_LR_SCALE = 0.4  # a classifier that already knows the labels should keep what it has learnt
UPDATE_LR_SCALE, FEWEST_UPDATE_STEPS = 0.6, 30
UPDATE_TEACHER_SHARE, UPDATE_FINISHING_SHARE = 0.14, 1.5  # of a full build's steps


@dataclass(frozen=True)
class Recipe:
    """Train the teacher, cut it round by round, and finish the trials.

    With `choose`, a round that loses too much ends the cutting, and the sweep picks three of the trials.
    Otherwise every trial is shipped.
    """

    teacher: TeacherPlan
    trials: tuple[Trial, ...]
    rounds: tuple[Round, ...] = ()
    choose: bool = False


HOT_FIX = Recipe(TeacherPlan(), (Trial(0, None, 0),))


def cutting_rounds(rates: Sequence[int], base: Model, budget: TrainingBudget, seed: int) -> tuple[Round, ...]:
    """The ladder through these rates."""
    return tuple(
        Round(rate, weights_left(base, rate), SPARSITY, budget.swarm(rate, seed), budget.rung_steps(rate))
        for rate in sorted(set(rates) - {0})
    )


def build_recipe(config: BuildConfig, budget: TrainingBudget, base: Model, knows_labels: bool) -> Recipe:
    """For a new bundle."""
    if config.hot_fix:
        return HOT_FIX
    lr_scale = KNOWN_LABELS_LR_SCALE if knows_labels else 1.0
    if config.plain:
        teacher = TeacherPlan(budget.dense_steps, budget.dense_steps, 0, lr_scale)
        return Recipe(teacher, (Trial(0, None, 0, heads=False),))
    pinned = config.compression.rates
    rates = sorted(islice(cycle(pinned), VERSIONS)) if pinned else [*reversed(LADDER), *[0] * VERSIONS]
    return Recipe(
        TeacherPlan(budget.dense_steps, budget.clean_steps, budget.taught_texts, lr_scale),
        tuple(Trial(rate, n % VERSIONS, budget.finishing_steps(rate)) for n, rate in enumerate(rates)),
        cutting_rounds(rates, base, budget, config.seed),
        choose=not pinned,
    )


def update_recipe(config: BuildConfig, budget: TrainingBudget, rates: Sequence[int]) -> Recipe:
    """For `--from`, with a trial for each version of the bundle that `config` built."""
    if config.hot_fix:
        return HOT_FIX

    def steps(share: float, whole: int) -> int:
        return max(FEWEST_UPDATE_STEPS, round(share * whole))

    teacher = TeacherPlan(
        steps(UPDATE_TEACHER_SHARE, budget.dense_steps),
        taught_texts=budget.taught_texts // 2,
        lr_scale=UPDATE_LR_SCALE,
        learn_embeddings=False,  # the versions share them
    )
    trials = (
        Trial(
            rate, part, steps(UPDATE_FINISHING_SHARE, budget.finishing_steps(rate)), lr_scale=UPDATE_LR_SCALE
        )
        for part, rate in enumerate(rates)
    )
    return Recipe(teacher, tuple(trials))
