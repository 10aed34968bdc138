"""Which heads and neurons of each sublayer matter, and how the rest can stand in for those cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor, nn

from hedgerow.runtime.tokens import first_windows
from hedgerow.training.examples import BATCH, embed
from hedgerow.training.loop import mixed_precision
from hedgerow.training.transformer import Sublayer, Transformer

NEURONS = 16  # kept or cut together, so that widths suit the int8 kernels
DAMPING = 0.02


@dataclass(frozen=True)
class Ranking:
    """One sublayer's columns, most useful first. A unit is a head or a group of neurons.

    With H the columns' centred activations, W the outer weights and HᵀH = L Lᵀ, the first k
    columns best reproduce HW with the weights L[:k, :k]⁻ᵀ (LᵀW)[:k], and the error left is the
    rest of LᵀW. So one factorisation prices every width, and refits to any of them.
    """

    order: NDArray[np.int64]
    mean: NDArray[np.float32]
    factor: NDArray[np.float32]  # L
    projected: NDArray[np.float32]  # LᵀW
    unit: int
    importance: NDArray[np.float32]  # of each unit, for each weight that it costs; never rising


class _Statistics:
    """Sums over tokens, each token weighted by how much the model's output depends on it."""

    def __init__(self, sublayer: Sublayer) -> None:
        self.outer, zeros = sublayer.outer.detach(), sublayer.outer.new_zeros
        self.weight, self.gram = zeros(()), zeros(sublayer.width, sublayer.width)
        self.mean, self.saliency = zeros(sublayer.width), zeros(sublayer.width)

    def watch(self, _module: nn.Module, _inputs: object, units: Tensor) -> None:
        units.register_hook(partial(self._add, units.detach().float()))

    def _add(self, units: Tensor, gradient: Tensor) -> None:
        gradient = gradient.float()
        centred = units - self.mean / self.weight.clamp(min=1e-20)
        self.saliency += (centred * gradient).sum(1).square().sum(0)
        weight = gradient.norm(dim=-1).flatten()  # zero at padding
        units, weight = units.flatten(0, 1)[weight > 0], weight[weight > 0]
        self.weight += weight.sum()
        self.mean += weight @ units
        self.gram += (units * weight[:, None]).T @ units

    def ranking(self, unit: int, cost: int, whole_units: bool) -> Ranking:
        weight = self.weight.clamp(min=1e-20)
        mean = self.mean / weight
        if whole_units:
            heads = self.saliency.view(-1, unit).sum(1).argsort(descending=True)
            order = (heads[:, None] * unit + torch.arange(unit, device=heads.device)).flatten()
        else:
            order = self.saliency.argsort(descending=True)
        gram = (self.gram / weight - torch.outer(mean, mean))[order][:, order].double()
        ridge = DAMPING * gram.diagonal().clamp(min=0) + 1e-4 * self.gram.diagonal().mean() / weight
        factor = torch.linalg.cholesky(gram + torch.diag(ridge + 1e-12)).float()
        projected = factor.T @ self.outer[:, order].T
        # The sublayer's whole saliency is shared out by the error that each unit alone removes.
        error = torch.stack([part.sum() for part in projected.square().sum(1).split(unit)])
        importance = error / error.sum().clamp(min=1e-20) * self.saliency.sum() / cost
        arrays = order, mean[order], factor, projected, importance.sort(descending=True).values
        order_, mean_, factor_, projected_, importance_ = (array.cpu().numpy() for array in arrays)
        return Ranking(order_, mean_, factor_, projected_, unit, importance_)


def rank(
    model: Transformer, tokenizer: Tokenizer, texts: Sequence[str], seed: int, multi_label: bool = False
) -> list[Ranking | None]:
    """A ranking for each sublayer that still has any width."""
    statistics = {s: _Statistics(s) for s in model.sublayers if s.width}
    hooks = [s.leaving.register_forward_hook(seen.watch) for s, seen in statistics.items()]
    ids = sorted(first_windows(tokenizer, texts), key=len)
    generator = torch.Generator().manual_seed(seed)
    for start in range(0, len(ids), BATCH):
        vectors, mask = embed(model, ids[start : start + BATCH])
        with mixed_precision(vectors.device):
            logits = model.classifier(model.features(vectors.requires_grad_(), mask))
        # Squared gradients along random directions estimate the Gauss-Newton curvature.
        probe = torch.randn(logits.shape, generator=generator).to(logits.device)
        # Softmax takes no notice of what all logits have in common.
        probe = nn.functional.normalize(probe if multi_label else probe - probe.mean(1, keepdim=True), dim=1)
        torch.autograd.grad((logits * probe).sum(), vectors)
    for hook in hooks:
        hook.remove()
    rankings: list[Ranking | None] = []
    for sublayer in model.sublayers:
        unit = model.family.head_size if sublayer.attends else NEURONS
        seen = statistics.pop(sublayer, None)
        rankings.append(
            seen.ranking(unit, unit * sublayer.column_weights, sublayer.attends) if seen else None
        )
    return rankings
