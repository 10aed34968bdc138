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
    rate: int
    weights: int  # how many block weights that leaves
    sparsity: float
    swarm: SwarmConfig
    steps: int


@dataclass(frozen=True)
class Rung:
    rate: int
    model: Model
    logits: Floats  # on the validation split


def weights_left(dense: Model, rate: int) -> int:
    return int(dense.block_weights * (1 - rate / 100))


def prepare_search(model: Model, task: TrainingData, plan: Round) -> tuple[Choices, Fitness]:
    rng = np.random.default_rng([task.seed, plan.rate])
    texts = task.train.balanced(RANKING_TEXTS, rng).texts
    segments = [task.train.balanced(BATCH, rng) for _ in range(plan.swarm.segments)]
    if isinstance(model, GenericModel):  # its rate is the share zeroed
        choices: Choices = Zeroing(model, plan.rate / 100)
    else:
        rankings = rank(model.to(best_device()), task.tokenizer, texts, task.seed)
        choices = Cut(model.cpu(), rankings, plan.weights, plan.sparsity)
    return choices, fitness_on(choices, task.tokenizer, segments)


def compress_round(model: Model, task: TrainingData, plan: Round, host: Callable[[Loss], Advance]) -> Rung:
    """`host` says where the swarm's subpopulations run."""
    choices, fitness = prepare_search(model, task, plan)
    particle, _ = minimise(host(fitness), np.zeros(choices.dimensions), plan.swarm)
    cut = choices.apply(particle).to(best_device())
    fit(cut, task, task.train, plan.steps, f"{plan.rate}% cut", seed=task.seed + plan.rate)
    logits = whole_text_logits(cut, task, task.validation.texts)
    return Rung(plan.rate, cut.cpu(), logits)
