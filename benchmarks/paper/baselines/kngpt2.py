"""Kronecker factors (KnGPT2, Edalati and others): each matrix becomes A ⊗ b, with b a short column.

As published, b has two rows and only every other layer is factored, which removes a quarter. A higher rate
needs every layer, and the published further pre-training is left out.
"""

import torch
from torch import nn

from benchmarks.paper.baselines.reweighted import reweight


class Kronecker(nn.Module):
    def __init__(self, weight, rows):
        super().__init__()
        self.shape, self.rows = weight.shape, rows

    def forward(self, large, small):
        return (large * small[:, None]).view(-1, self.shape[-1])[: self.shape[:-1].numel()].view(self.shape)

    def right_inverse(self, weight):
        """The nearest such product (Van Loan and Pitsianis), from the leading singular vector."""
        flat = weight.flatten(0, -2)
        groups = nn.functional.pad(flat, (0, 0, 0, -len(flat) % self.rows)).unflatten(0, (-1, self.rows))
        small = torch.linalg.eigh(torch.einsum("gai,gbi->ab", groups, groups)).eigenvectors[:, -1].clone()
        return (small @ groups)[:, None].contiguous(), small


def kngpt2(model, share, _calibrate):
    reweight(model, lambda weight: Kronecker(weight, round(1 / (1 - share))))
