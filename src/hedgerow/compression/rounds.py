"""One round of Algorithm 3: from one rung of the ladder to the next."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hedgerow.compression.costs import Costs
from hedgerow.compression.cutting import Cut
from hedgerow.compression.fitness import Choices, Fitness, fitness_on, harm_of_emptying
from hedgerow.compression.ranking import rank
from hedgerow.compression.zeroing import Zeroing
from hedgerow.metrics import Floats
from hedgerow.runtime.memory import release_memory
from hedgerow.swarm.search import Advance, Loss, SwarmConfig, minimise
from hedgerow.training.data import TrainingData
from hedgerow.training.fitting import fit
from hedgerow.training.generic import GenericModel
from hedgerow.training.judging import whole_text_logits
from hedgerow.training.loop import best_device
from hedgerow.training.transformer import Model
from hedgerow.training.workers import agreed, worker

RANKING_TEXTS, SEGMENT_TEXTS = 256, 24
TIME_SAVED = 0.15  # times the rate: the share of the uniform cut's time that a rung must do without


@dataclass(frozen=True)
class Round:
    """The plan for one cut."""

    rate: int
    weights: int  # how many block weights that leaves
    sparsity: float
    swarm: SwarmConfig
    steps: int
    time: float = math.inf  # what the cut model may cost, by `Costs`

    @property
    def thorough(self) -> bool:
        """A short search goes with a few steps of retraining, which a long preparation would dwarf."""
        return self.swarm.iterations > 1

    @property
    def ranking_texts(self) -> int:
        """How many the units are ranked on."""
        return RANKING_TEXTS if self.thorough else RANKING_TEXTS // 2

    @property
    def name(self) -> str:
        """Its stage, and its run in TensorBoard."""
        return f"{self.rate}% cut"


@dataclass(frozen=True)
class Rung:
    """A model after its cut and its retraining."""

    rate: int
    model: Model
    logits: Floats  # on the validation split


def plan_round(dense: Model, rate: int, sparsity: float, swarm: SwarmConfig, steps: int) -> Round:
    """The weights and the time that a rate leaves of this model."""
    left = 1 - rate / 100
    plan = Round(rate, int(dense.block_weights * left), sparsity, swarm, steps)
    if isinstance(dense, GenericModel):
        return plan
    uniform = Costs(dense)([left * sublayer.width for sublayer in dense.sublayers])
    return replace(plan, time=uniform * (1 - TIME_SAVED * rate / 100))


def prepare_search(model: Model, data: TrainingData, plan: Round) -> tuple[Choices, Fitness]:
    """What the swarm chooses among, and what it minimises."""
    rng = np.random.default_rng([data.seed, plan.rate])
    texts = data.train.balanced(plan.ranking_texts, rng).texts
    count = plan.swarm.segments + plan.swarm.final_segments
    segments = [data.train.balanced(SEGMENT_TEXTS, rng) for _ in range(count)]
    if isinstance(model, GenericModel):  # its rate is the share zeroed
        choices: Choices = Zeroing(model, plan.rate / 100)
    else:
        rankings = rank(model.to(best_device()), data.tokenizer, texts, data.seed, data.rule.multi_label)
        choices = cut = Cut(model.cpu(), rankings, plan.weights, plan.sparsity, plan.time)
        if plan.thorough:
            choices = replace(cut, harm=harm_of_emptying(cut, data, data.train.balanced(SEGMENT_TEXTS, rng)))
    return choices, fitness_on(choices, data, segments)


def retrained(cut: Model, data: TrainingData, plan: Round, seconds: float = math.inf) -> Rung:
    """Distil into a model that has just been cut, for at most `seconds`."""
    cut.to(best_device())
    fit(cut, data, data.train, plan.steps, plan.name, seed=data.seed + plan.rate, seconds=seconds)
    logits = whole_text_logits(cut, data, data.validation.texts)
    return Rung(plan.rate, cut.cpu(), logits)


def compress_round(
    model: Model, data: TrainingData, plan: Round, host: Callable[[Loss], Advance], seconds: float = math.inf
) -> Rung:
    """`host` says where the swarm's subpopulations run. Worker 0 leads them."""
    choices, fitness = prepare_search(model, data, plan)
    release_memory()  # of ranking, before the swarm's actors each take a copy of the model
    found = [] if worker() else minimise(host(fitness), choices.starts, plan.swarm, plan.name)[0].tolist()
    return retrained(choices.apply(np.array(agreed(found))), data, plan, seconds)
