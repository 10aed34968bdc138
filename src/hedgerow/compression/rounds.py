"""One round of Algorithm 3: from one rung of the ladder to the next."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hedgerow.compression.cutting import Cut
from hedgerow.compression.fitness import Choices, Fitness, fitness_on
from hedgerow.compression.ranking import rank
from hedgerow.compression.zeroing import Zeroing
from hedgerow.metrics import Floats
from hedgerow.swarm.search import Advance, Loss, SwarmConfig, minimise
from hedgerow.training.data import TrainingData
from hedgerow.training.examples import BATCH
from hedgerow.training.fitting import fit
from hedgerow.training.generic import GenericModel
from hedgerow.training.judging import whole_text_logits
from hedgerow.training.loop import best_device
from hedgerow.training.transformer import Model

RANKING_TEXTS = 256


@dataclass(frozen=True)
class Round:
    """The plan for one cut."""

    rate: int
    weights: int  # how many block weights that leaves
    sparsity: float
    swarm: SwarmConfig
    steps: int


@dataclass(frozen=True)
class Rung:
    """A model after its cut and its retraining."""

    rate: int
    model: Model
    logits: Floats  # on the validation split


def weights_left(dense: Model, rate: int) -> int:
    """How many block weights a rate leaves."""
    return int(dense.block_weights * (1 - rate / 100))


def prepare_search(model: Model, data: TrainingData, plan: Round) -> tuple[Choices, Fitness]:
    """What the swarm chooses among, and what it minimises."""
    rng = np.random.default_rng([data.seed, plan.rate])
    texts = data.train.balanced(RANKING_TEXTS, rng).texts
    segments = [data.train.balanced(BATCH, rng) for _ in range(plan.swarm.segments)]
    if isinstance(model, GenericModel):  # its rate is the share zeroed
        choices: Choices = Zeroing(model, plan.rate / 100)
    else:
        rankings = rank(model.to(best_device()), data.tokenizer, texts, data.seed, data.rule.multi_label)
        choices = Cut(model.cpu(), rankings, plan.weights, plan.sparsity)
    return choices, fitness_on(choices, data, segments)


def compress_round(model: Model, data: TrainingData, plan: Round, host: Callable[[Loss], Advance]) -> Rung:
    """`host` says where the swarm's subpopulations run."""
    choices, fitness = prepare_search(model, data, plan)
    particle, _ = minimise(host(fitness), np.zeros(choices.dimensions), plan.swarm)
    cut = choices.apply(particle).to(best_device())
    fit(cut, data, data.train, plan.steps, f"{plan.rate}% cut", seed=data.seed + plan.rate)
    logits = whole_text_logits(cut, data, data.validation.texts)
    return Rung(plan.rate, cut.cpu(), logits)
