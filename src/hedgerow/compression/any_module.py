"""`hedgerow.compress`: Algorithm 3 on any torch module, with zeroing alone."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hedgerow.compression.compensating import compensated, input_grams
from hedgerow.compression.zeroing import Zeroing, share_of_zeros
from hedgerow.config import require
from hedgerow.progress import say
from hedgerow.swarm.rules import Array
from hedgerow.swarm.search import SwarmConfig, in_process, minimise
from hedgerow.training.generic import weight_matrices
from hedgerow.training.loop import train

BatchLoss = Callable[[Any, Any], Tensor]
WATCHED_BATCHES = 32


@dataclass(frozen=True)
class Compressed:
    """What `hedgerow.compress` returns.

    Attributes:
        module: The sparse copy.
        sparsity: The share of its weights that is zero.
        loss: Its loss on the validation batches.
        original_loss: That of the module that was given.

    Example:
        >>> result = hedgerow.compress(module, loss, batches)
        >>> torch.save(result.module.state_dict(), "sparse.pt")
    """

    module: nn.Module
    sparsity: float
    loss: float
    original_loss: float


@torch.no_grad()
def _mean_loss(module: nn.Module, loss: BatchLoss, batches: Sequence[Any]) -> float:
    return float(np.mean([float(loss(module, batch)) for batch in batches]))


def _in_one_part(loss: BatchLoss, module: nn.Module, batch: Any) -> list[Tensor]:
    return [loss(module, batch)]


def _zeroed(zeroing: Zeroing, loss: BatchLoss, batches: Sequence[Any], seed: int) -> nn.Module:
    """The swarm shares the zeros out among the matrices, and real inputs decide where in each they go."""

    def fitness(particle: Array, segments: range) -> float:
        some = [batches[(seed + segment) % len(batches)] for segment in segments]
        return len(some) * _mean_loss(zeroing.apply(particle), loss, some)

    even, source = zeroing.starts[0], weight_matrices(zeroing.model)
    found, _ = minimise(in_process(fitness), even, SwarmConfig(spread=0.5, seed=seed))
    watched = batches[:: -(-len(batches) // WATCHED_BATCHES)]
    grams = input_grams(source, lambda: _mean_loss(zeroing.model, loss, watched))

    def placed(particle: Array) -> nn.Module:
        matrices = weight_matrices(module := zeroing.apply(particle))
        for use, gram in grams.items():
            share = float(((weight := use.of(matrices)) == 0).float().mean())
            weight.copy_(compensated(use.of(source), gram, share))
        return module

    # To be quick the swarm judged by magnitude on two batches, so its find may be worse than even shares.
    tried = zeroing.apply(found), placed(found), placed(even)
    return min(tried, key=lambda module: _mean_loss(module, loss, watched))


def compress(
    module: nn.Module,
    loss: BatchLoss,
    data: Iterable[Any],
    *,
    validation: Iterable[Any] | None = None,
    sparsity: float = 0.65,
    rounds: int = 3,
    steps: int = 100,
    learning_rate: float = 1e-3,
    tolerance: float = 0.1,
    seed: int = 0,
) -> Compressed:
    """Zero and freeze a share of a trained module's weights, in rounds. The module itself is not changed.

    Args:
        module: Any torch module with linear, convolutional or recurrent layers.
        loss: Called as `loss(module, batch)`, it gives one batch's loss.
        data: The batches to retrain on.
        validation: The batches to judge each round by. By default every fifth of `data` is held out.
        sparsity: The share of the weights to zero.
        rounds: In how many equal bites.
        steps: Of retraining, in each round.
        learning_rate: AdamW's peak in each round.
        tolerance: A round that leaves the validation loss more than this above the original's is rolled
            back and ends the compression, so the result may be less sparse than asked.
        seed: Fixes the swarm.

    Returns:
        A sparse copy of the module, with its sparsity and its validation loss.

    Example:
        >>> result = hedgerow.compress(module, lambda m, batch: cross_entropy(m(batch[0]), batch[1]), batches)
        >>> round(result.sparsity, 2)
        0.65
    """
    require(0 < sparsity < 1 and rounds > 0, "sparsity must lie between 0 and 1, and rounds be above 0.")
    require(bool(weight_matrices(module)), "the module has no trainable weight matrix to compress.")
    batches = list(data)
    held = batches[::5] if validation is None else list(validation)
    if validation is None:
        del batches[::5]
    require(bool(batches and held), "compress needs at least two batches of data.")
    best = copy.deepcopy(module).eval()
    original = lowest = _mean_loss(best, loss, held)
    stream = cycle(batches)  # each round goes on where the last one stopped
    for n in range(1, rounds + 1):
        # Each round zeroes the same share of what the last one left.
        tried = _zeroed(Zeroing(best, 1 - (1 - sparsity) ** (n / rounds)), loss, batches, seed + n)
        train(
            tried,
            partial(_in_one_part, loss, tried),
            stream,
            steps,
            learning_rate,
            sparse=weight_matrices(tried),
        )
        if not (reached := _mean_loss(tried, loss, held)) <= original + tolerance:
            say(f"Round {n} took the validation loss from {original:.3f} to {reached:.3f}: rolled back.")
            break
        best, lowest = tried, reached
    return Compressed(best, share_of_zeros(weight_matrices(best)), lowest, original)
