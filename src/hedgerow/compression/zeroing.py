"""Algorithm 3, lines 16 to 19."""

import torch
from torch import Tensor

SAMPLE = 4096  # weights looked at to place a threshold


def _threshold(magnitudes: Tensor, zeros: float, share: float) -> float:
    """Half of the zeros already there count towards each sign's share."""
    wanted = int(share * (len(magnitudes) + zeros / 2) - zeros / 2)
    return float(magnitudes.kthvalue(wanted).values) if wanted > 0 else 0.0


@torch.no_grad()
def zero_smallest(weight: Tensor, positive: float, negative: float) -> None:
    """Zero, in place, these shares (P1, P2) of the positive and negative weights nearest zero."""
    flat = weight.flatten()
    if len(flat) > SAMPLE:
        picks = torch.randint(len(flat), (SAMPLE,), generator=torch.Generator().manual_seed(0))
        flat = flat[picks]
    zeros = int((flat == 0).sum())
    high, low = _threshold(flat[flat > 0], zeros, positive), _threshold(-flat[flat < 0], zeros, negative)
    weight.mul_((weight > high) | (weight < -low))


def spread(offsets: Tensor, sizes: Tensor, mean: float) -> Tensor:
    """Shares of zeros that follow a particle's offsets and average `mean` over all weights."""
    shares = torch.exp(offsets)
    for _ in range(4):  # clipping moves the mean, so project again
        shares = (shares * mean * sizes.sum() / (shares @ sizes).clamp(min=1e-9)).clamp(max=(1 + mean) / 2)
    return shares
