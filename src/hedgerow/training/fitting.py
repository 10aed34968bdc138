"""Training a classifier: its batches and its learning rates."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from torch import Tensor

from hedgerow.training.data import TrainingData
from hedgerow.training.examples import Examples, batches
from hedgerow.training.loop import train
from hedgerow.training.objective import Objective
from hedgerow.training.transformer import Model

STEP_SIZE = 0.05  # over the hidden size: wider models want lower learning rates
WORD_STEP_SIZE = 0.012  # of the spread of the word vectors


def usual_learning_rate(model: Model) -> float:
    """What an `lr_scale` of 1 stands for."""
    return STEP_SIZE / model.token_embeddings.shape[1]


def learn(
    model: Model,
    losses: Callable[[Examples], Iterable[Tensor]],
    examples: Examples,
    steps: int,
    name: str,
    *,
    seed: int,
    lr_scale: float = 1.0,
    learn_embeddings: bool = False,
    seconds: float = math.inf,
) -> None:
    """Train in place on any losses, with zeros frozen, at learning rates that suit the model."""
    learning_rate = lr_scale * usual_learning_rate(model)
    stream = batches(examples, np.random.default_rng(seed))
    words = (
        [(model.token_embeddings, lr_scale * WORD_STEP_SIZE * float(model.token_embeddings.std()))]
        if learn_embeddings
        else []
    )
    model.token_embeddings.requires_grad_(learn_embeddings)
    train(
        model,
        losses,
        stream,
        steps,
        learning_rate,
        sparse=model.matrices,
        tables=words,
        seconds=seconds,
        name=name,
    )
    model.token_embeddings.requires_grad_(False)


def fit(
    model: Model,
    data: TrainingData,
    examples: Examples,
    steps: int,
    name: str,
    *,
    seed: int,
    lr_scale: float = 1.0,
    clean_steps: int = 0,
    learn_embeddings: bool = False,
    seconds: float = math.inf,
) -> Examples:
    """Learn the `Objective`. Returns the last texts that the adversary made."""
    objective = Objective(model, data, seed, clean_steps)
    learn(
        model,
        objective,
        examples,
        steps,
        name,
        seed=seed,
        lr_scale=lr_scale,
        learn_embeddings=learn_embeddings,
        seconds=seconds,
    )
    targets = np.array([target for _, target in objective.recent], np.float32).reshape(-1, len(data.labels))
    return Examples([text for text, _ in objective.recent], targets)
