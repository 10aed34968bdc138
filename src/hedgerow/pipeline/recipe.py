"""What a build does, as one value. This is the only place where kinds of build differ in their training."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice, product

from hedgerow.compression.rounds import Round, plan_round
from hedgerow.config import GENTLE_RATE, LADDER, SPARSITY, VERSIONS, BuildConfig
from hedgerow.pipeline.budget import TrainingBudget
from hedgerow.pipeline.screening import ScreenPlan
from hedgerow.training.fitting import usual_learning_rate
from hedgerow.training.teacher import TeacherPlan
from hedgerow.training.transformer import Model
from hedgerow.tune.trial import Trial

KNOWN_LABELS_LR_SCALE = 0.4  # a classifier that already knows the labels should keep what it has learnt
FINISHING_LR_SCALE = 0.4
UPDATE_LR_SCALE, FEWEST_UPDATE_STEPS = 0.6, 30
UPDATE_TEACHER_SHARE, UPDATE_FINISHING_SHARE = 0.14, 1.5  # of a full build's steps


@dataclass(frozen=True)
class Recipe:
    """Train the teacher and the screen, cut the teacher round by round, and finish the trials.

    With `choose`, the cutting ends where the sweep would have no use for more, and the sweep picks three of
    the trials. Otherwise each partition's best trial is shipped.
    """

    teacher: TeacherPlan
    trials: tuple[Trial, ...]
    rounds: tuple[Round, ...] = ()
    choose: bool = False
    gentle: Round | None = None  # cut from the teacher, if the first three rounds would not do as versions
    screen: ScreenPlan | None = None


def _screen(config: BuildConfig, budget: TrainingBudget) -> ScreenPlan:
    return ScreenPlan(budget.screen_steps, budget.harmless_texts, budget.made_up_texts, config.teaches_groups)


def _hot_fix(config: BuildConfig, budget: TrainingBudget) -> Recipe:
    return Recipe(TeacherPlan(), (Trial(0, None, 0),), screen=_screen(config, budget))


def cutting_rounds(
    rates: Sequence[int], base: Model, budget: TrainingBudget, seed: int, sparsity: int = SPARSITY
) -> tuple[Round, ...]:
    """The ladder through these rates."""
    return tuple(
        plan_round(base, rate, sparsity / 100, budget.swarm(seed), budget.rung_steps(rate))
        for rate in sorted(set(rates) - {0})
    )


def finishing_learning_rate(base: Model, scale: float = FINISHING_LR_SCALE) -> float:
    """A trial's, rounded for the dashboard."""
    return float(f"{scale * usual_learning_rate(base):.2g}")


def build_recipe(config: BuildConfig, budget: TrainingBudget, base: Model, knows_labels: bool) -> Recipe:
    """For a new bundle."""
    if config.hot_fix:
        return _hot_fix(config, budget)
    lr_scale = KNOWN_LABELS_LR_SCALE if knows_labels else 1.0
    if config.plain:
        teacher = TeacherPlan(budget.dense_steps, budget.dense_steps, 0, lr_scale)
        return Recipe(teacher, (Trial(0, None, 0, heads=False),))
    space = config.compression
    sparsities = sorted(set(space.sweep_sparsities or [SPARSITY]))
    learning_rates = sorted(set(space.sweep_learning_rates or [finishing_learning_rate(base)]))
    if space.rates:
        rates, gentle = sorted(islice(cycle(space.rates), VERSIONS)), []
    else:
        gentle = [] if space.sweep_rates else [GENTLE_RATE]
        rates = [*sorted({*(space.sweep_rates or LADDER), *gentle}, reverse=True), *[0] * VERSIONS]
    # A few steps on a third of the rows would only make an uncut model worse, so it gets only heads.
    trials = tuple(
        Trial(rate, n % VERSIONS, budget.finishing_steps(rate) * bool(rate), sparsity, learning_rate)
        for n, rate in enumerate(rates)
        for sparsity, learning_rate in (
            product(sparsities, learning_rates) if rate else [(0, learning_rates[0])]
        )
    )
    rounds = cutting_rounds(rates, base, budget, config.seed, sparsities[0])
    teacher = TeacherPlan(budget.dense_steps, budget.clean_steps, budget.taught_texts, lr_scale)
    ladder, screen = rounds[len(gentle) :], _screen(config, budget)
    return Recipe(teacher, trials, ladder, not space.rates, rounds[0] if gentle else None, screen)


def update_recipe(config: BuildConfig, budget: TrainingBudget, base: Model, rates: Sequence[int]) -> Recipe:
    """For `--from`, with a trial for each version of the bundle that `config` built."""
    if config.hot_fix:
        return _hot_fix(config, budget)

    def steps(share: float, whole: int) -> int:
        return max(FEWEST_UPDATE_STEPS, round(share * whole))

    teacher = TeacherPlan(
        steps(UPDATE_TEACHER_SHARE, budget.dense_steps),
        taught_texts=budget.taught_texts // 2,
        lr_scale=UPDATE_LR_SCALE,
        learn_embeddings=False,  # the versions share them
    )
    learning_rate = finishing_learning_rate(base, UPDATE_LR_SCALE)
    trials = (
        Trial(rate, part, steps(UPDATE_FINISHING_SHARE, budget.finishing_steps(rate)), 0, learning_rate)
        for part, rate in enumerate(rates)
    )
    return Recipe(teacher, tuple(trials), screen=_screen(config, budget))
