"""Which heads and neurons of each sublayer matter, and how the rest can stand in for those cut."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor, nn

from hedgerow.runtime.tokens import first_windows
from hedgerow.training.examples import BATCH, embed
from hedgerow.training.loop import mixed_precision
from hedgerow.training.transformer import Sublayer, Transformer
from hedgerow.training.workers import add_up, own_share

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
    importance: NDArray[np.float32]  # of each unit, for each weight that it costs; never rising
    # The scale and the shift of each hidden channel that best stand in for the whole sublayer.
    scale: NDArray[np.float32]
    shift: NDArray[np.float32]
    unit: int


class _Statistics:
    """Sums over tokens, each token weighted by how much the model's output depends on it."""

    def __init__(self, sublayer: Sublayer) -> None:
        self.sublayer, zeros = sublayer, sublayer.outer.new_zeros
        self.weight, self.gram = zeros(()), zeros(sublayer.width, sublayer.width)
        self.mean, self.saliency = zeros(sublayer.width), zeros(sublayer.width)
        self.moments = zeros(5, len(sublayer.outer))  # 1, x, y, x² and xy, of its input and its output

    def watch(self, hooks: ExitStack, texts: Tensor) -> None:
        """`texts` says which text each token is of. Late sublayers see only one token of each."""

        def units(_module: nn.Module, _inputs: object, made: Tensor) -> None:
            own = texts if len(made) == len(texts) else texts.unique()
            made.register_hook(partial(self._add_units, own, made.detach().float()))

        def states(_module: nn.Module, inputs: tuple[Any, ...], y: Tensor) -> None:
            x, *_, pooled = inputs
            x = x if pooled is None else x[pooled]
            y.register_hook(partial(self._add_states, x.detach().float(), y.detach().float()))

        hooks.enter_context(self.sublayer.leaving.register_forward_hook(units))
        hooks.enter_context(self.sublayer.register_forward_hook(states))

    def _add_units(self, texts: Tensor, units: Tensor, gradient: Tensor) -> None:
        gradient = gradient.float()
        weight = gradient.norm(dim=-1)
        total, weighted = weight.sum(), weight @ units
        centred = units - weighted / total.clamp(min=1e-20)
        each = units.new_zeros(BATCH, units.shape[1]).index_add_(0, texts, centred * gradient)
        self.saliency += each.square().sum(0)
        self.weight += total
        self.mean += weighted
        self.gram += (units * weight[:, None]).T @ units

    def _add_states(self, x: Tensor, y: Tensor, gradient: Tensor) -> None:
        self.moments += gradient.float().norm(dim=-1) @ torch.stack([torch.ones_like(x), x, y, x * x, x * y])

    def _stand_in(self) -> tuple[Tensor, Tensor]:
        x, y, xx, xy = self.moments[1:] / self.moments[0].clamp(min=1e-20)
        ridge = 1e-4 * xx + 1e-12  # a channel that never varies keeps its scale
        scale = (xy - x * y + ridge) / (xx - x * x + ridge)
        return scale, y - scale * x

    def ranking(self, head_size: int) -> Ranking:
        sublayer, weight = self.sublayer, self.weight.clamp(min=1e-20)
        mean, unit = self.mean / weight, head_size if sublayer.attends else NEURONS
        if sublayer.attends:
            heads = self.saliency.view(-1, unit).sum(1).argsort(descending=True)
            order = (heads[:, None] * unit + torch.arange(unit, device=heads.device)).flatten()
        else:
            order = self.saliency.argsort(descending=True)
        gram = (self.gram / weight - torch.outer(mean, mean))[order][:, order].double()
        ridge = DAMPING * gram.diagonal().clamp(min=0) + 1e-4 * self.gram.diagonal().mean() / weight
        factor = torch.linalg.cholesky(gram + torch.diag(ridge + 1e-12)).float()
        projected = factor.T @ sublayer.outer.detach()[:, order].T
        # The sublayer's whole saliency is shared out by the error that each unit alone removes.
        error = torch.stack([part.sum() for part in projected.square().sum(1).split(unit)])
        shares = (error / error.sum().clamp(min=1e-20)).sort(descending=True).values
        importance = shares * self.saliency.sum() / (unit * sublayer.column_weights)
        tensors = order, mean[order], factor, projected, importance, *self._stand_in()
        arrays: list[Any] = [tensor.cpu().numpy() for tensor in tensors]
        return Ranking(*arrays, unit=unit)  # type: ignore[misc]


def rank(
    model: Transformer, tokenizer: Tokenizer, texts: Sequence[str], seed: int, multi_label: bool = False
) -> list[Ranking | None]:
    """A ranking for each sublayer that still has any width."""
    statistics = {s: _Statistics(s) for s in model.sublayers if s.width}
    ids = sorted(first_windows(tokenizer, texts), key=len)
    for start in own_share(range(0, len(ids), BATCH)):
        vectors, mask = embed(model, ids[start : start + BATCH])
        with mixed_precision(vectors.device), ExitStack() as hooks:
            for sums in statistics.values():
                sums.watch(hooks, mask.nonzero()[:, 0])
            logits = model.classifier(model.features(vectors.requires_grad_(), mask))
        # Squared gradients along random directions estimate the Gauss-Newton curvature.
        generator = torch.Generator().manual_seed(seed + start)
        probe = torch.randn(logits.shape, generator=generator).to(logits.device)
        # Softmax takes no notice of what all logits have in common.
        probe = nn.functional.normalize(probe if multi_label else probe - probe.mean(1, keepdim=True), dim=1)
        torch.autograd.grad((logits * probe).sum(), vectors)
    for sums in statistics.values():
        add_up([sums.weight, sums.gram, sums.mean, sums.saliency, sums.moments])
    head_size = model.family.head_size
    return [statistics.pop(s).ranking(head_size) if s.width else None for s in model.sublayers]
