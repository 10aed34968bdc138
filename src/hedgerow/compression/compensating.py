"""Zeroing as SparseGPT does (Frantar and Alistarh): by what a weight does to real inputs, not by its size."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

BLOCK, DAMPING = 128, 0.01
WIDEST = 8192  # inputs; time grows with their cube, and memory with their square


class WeightView(NamedTuple):
    """The part of a matrix that some product multiplies by, as [outputs, inputs]."""

    matrix: int
    size: tuple[int, ...]
    stride: tuple[int, ...]
    offset: int

    def of(self, matrices: Sequence[Tensor]) -> Tensor:
        """That part, as a view which can be written in place."""
        return matrices[self.matrix].detach().as_strided(self.size, self.stride, self.offset)


def _is_ordinary(x: Tensor) -> bool:
    """Not sparse, nested, or inside a transform such as `vmap`."""
    return x.layout == torch.strided and not x.is_nested and torch.func.debug_unwrap(x) is x


class _Watcher(TorchFunctionMode):
    """Watching products, and not layers, finds a weight whichever kind of module holds it."""

    def __init__(self, matrices: Sequence[Tensor]) -> None:
        super().__init__()
        self.numbers = {matrix.untyped_storage().data_ptr(): n for n, matrix in enumerate(matrices)}
        self.grams: dict[WeightView, Tensor] = {}

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is F.linear and len(args) > 1:
            self._add(args[0], args[1])
        elif function is torch.addmm and len(args) == 3:  # GPT-2's layers in transformers
            self._add(args[1], args[2].T)
        return function(*args, **(kwargs or {}))

    def _add(self, x: Tensor, weight: Tensor) -> None:
        if not (_is_ordinary(x) and _is_ordinary(weight)) or weight.shape[-1] > WIDEST:
            return
        if (matrix := self.numbers.get(weight.untyped_storage().data_ptr())) is not None and weight.ndim == 2:
            view = WeightView(matrix, weight.shape, weight.stride(), int(weight.storage_offset()))
            x = x.reshape(-1, x.shape[-1]).float()
            with torch.autocast(x.device.type, enabled=False):  # or the sum would not be positive definite
                self.grams[view] = self.grams.get(view, 0) + x.T @ x


@torch.no_grad()
def input_grams(matrices: Sequence[Tensor], run: Callable[[], object]) -> dict[WeightView, Tensor]:
    """XᵀX of all that each matrix multiplies during `run`. Convolutions and recurrent layers have none."""
    with _Watcher(matrices) as watcher:
        run()
    return {view: gram for view, gram in watcher.grams.items() if gram.isfinite().all() and gram.any()}


@torch.no_grad()
def compensated(weight: Tensor, gram: Tensor, share: float) -> Tensor:
    """The weight with this share of zeros. Column by column, the later ones make up for what is lost."""
    identity = torch.eye(len(gram), device=gram.device)
    damped = gram.double() + DAMPING * gram.diagonal().mean() * identity
    # The upper Cholesky factor of the inverse, from one factorisation of the matrix reversed.
    lower = torch.linalg.cholesky(damped.flip(0, 1)).float()
    factor = torch.linalg.solve_triangular(lower.flip(0, 1), identity, upper=True)
    columns = weight.T.to(torch.float32, copy=True, memory_format=torch.contiguous_format)
    for start in range(0, len(gram), BLOCK):
        here, later = slice(start, start + BLOCK), slice(start + BLOCK, None)
        block, own = columns[here], factor[here, here]
        cost = (block / own.diagonal()[:, None]).square()
        dropped = cost <= cost.flatten().kthvalue(max(1, round(share * cost.numel()))).values
        errors = torch.zeros_like(block)
        for i in range(len(block)):
            errors[i] = block[i] * dropped[i] / own[i, i]
            block[i:].addr_(own[i, i:], errors[i], alpha=-1)
        block *= ~dropped
        columns[later] -= factor[here, later].T @ errors
    return columns.T
