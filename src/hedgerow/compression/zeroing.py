"""Magnitude pruning, with its own share for each sign (Algorithm 3, lines 16 to 19)."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hedgerow.swarm.rules import Array
from hedgerow.training.generic import GenericModel, weight_matrices

SAMPLE = 4096  # weights looked at to place a threshold


def _threshold(magnitudes: Tensor, zeros: float, share: float) -> float:
    """Half of the zeros already there count towards each sign's share."""
    wanted = int(share * (len(magnitudes) + zeros / 2) - zeros / 2)
    return float(magnitudes.kthvalue(wanted).values) if wanted > 0 else 0.0


@lru_cache(maxsize=512)
def _picks(size: int) -> Tensor:
    return torch.randint(size, (SAMPLE,), generator=torch.Generator().manual_seed(0))


@torch.no_grad()
def zero_smallest(weight: Tensor, positive: float, negative: float) -> None:
    """Zero, in place, these shares (P1, P2) of the positive and negative weights nearest zero."""
    flat = weight.flatten()
    if len(flat) > SAMPLE:
        flat = flat[_picks(len(flat))]
    zeros = int((flat == 0).sum())
    high, low = _threshold(flat[flat > 0], zeros, positive), _threshold(-flat[flat < 0], zeros, negative)
    weight.mul_((weight > high) | (weight < -low))


def _spread(offsets: Tensor, sizes: Tensor, mean: float) -> Tensor:
    """Shares of zeros that follow a particle's offsets and average `mean` over all weights."""
    shares = torch.exp(offsets)
    for _ in range(4):  # clipping moves the mean, so project again
        shares = (shares * mean * sizes.sum() / (shares @ sizes).clamp(min=1e-9)).clamp(max=(1 + mean) / 2)
    return shares


def zero_by_particle(layers: Sequence[Sequence[Tensor]], particle: Array, sparsity: float) -> None:
    """The particle has an offset to P1 for each layer's matrices, and then one to P2."""
    sizes = torch.tensor([float(sum(matrix.numel() for matrix in layer)) for layer in layers])
    offsets = torch.tensor(particle, dtype=torch.float32).view(2, -1)
    positive, negative = (_spread(each, sizes, sparsity).tolist() for each in offsets)
    for layer, *shares in zip(layers, positive, negative, strict=True):
        for matrix in layer:
            zero_smallest(matrix, *shares)


@dataclass(frozen=True)
class Zeroing:
    """The choices for a module that cannot be cut: a particle is P1 and P2 for each matrix."""

    model: Any
    sparsity: float

    @property
    def starts(self) -> Array:
        """Even shares."""
        return np.zeros((1, 2 * len(_matrices(self.model))))

    def apply(self, particle: Array) -> Any:
        """A copy of the module, zeroed as the particle says."""
        module = copy.deepcopy(self.model)
        zero_by_particle([[matrix] for matrix in _matrices(module)], particle, self.sparsity)
        return module


def _matrices(module: nn.Module) -> list[Tensor]:
    return module.matrices if isinstance(module, GenericModel) else weight_matrices(module)


def share_of_zeros(matrices: Sequence[Tensor]) -> float:
    """Among all of their weights."""
    return sum(int((matrix == 0).sum()) for matrix in matrices) / sum(matrix.numel() for matrix in matrices)
