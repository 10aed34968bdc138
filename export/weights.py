"""Matrices in int8, stored sparse, and the matrix products that use them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto
from torch import Tensor

from hedgerow.export.graph import Graph

# Without VNNI, x86 adds pairs of u8 × s8 products in 16 bits. 2 × 255 × 63 cannot overflow them.
WEIGHT_LEVELS = 63
OUTLIER = 4.0  # times the median channel's range
MIN_SPARSITY = 0.15  # for storing a matrix sparse, since its mask costs one bit for every weight


@dataclass(frozen=True)
class ActivationRange:
    """The lowest and highest value that each input channel of a product took on real texts."""

    low: NDArray[np.float32]
    high: NDArray[np.float32]


def quantise(
    matrix: NDArray[np.float32], axis: int, levels: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Symmetric integers within ±`levels`, and the scales that the values along `axis` share."""
    scale = np.maximum(np.abs(matrix).max(axis, keepdims=True), 1e-12) / levels
    return np.rint(matrix / scale).astype(np.int8), scale.astype(np.float32)


def sparse(g: Graph, matrix: NDArray[np.int8]) -> str:
    """A bit mask and the non-zero values, expanded by standard operators that fold when loading."""
    present = matrix.ravel() != 0
    if present.mean() > 1 - MIN_SPARSITY or len(present) % 8:
        return g.constant(matrix)
    bits = g(
        "BitShift", np.packbits(present)[:, None], np.arange(7, -1, -1, dtype=np.uint8), direction="RIGHT"
    )
    mask = g("Cast", g("Reshape", g("BitwiseAnd", bits, np.uint8(1)), [-1]), to=TensorProto.INT32)
    index = g("Mul", g("CumSum", mask, 0), mask)  # the nth value, or the zero put before them all
    values = np.concatenate([np.zeros(1, np.int8), matrix.ravel()[present]])
    return g("Reshape", g("GatherElements", values, index), matrix.shape)


def restored(g: Graph, matrix: NDArray[np.float32]) -> str:
    """Stored in int8, and float again once loaded."""
    integers, scale = quantise(matrix, 0, 127)
    return g("Mul", g("Cast", sparse(g, integers), to=TensorProto.FLOAT), scale)


class QuantizedLinear:
    """One input, made ready to be multiplied by several matrices. With no range it stays float."""

    def __init__(self, g: Graph, x: str, activations: ActivationRange | None) -> None:
        self.g, self.x, self.activations = g, x, activations
        if activations is None:
            return
        size = np.maximum(-activations.low, activations.high)
        typical = max(float(np.median(size)), 1e-6)
        # A few huge channels would leave the rest no resolution, so the weights take over part of them.
        self.shrink = np.ones_like(size)
        if size.max() > OUTLIER * typical:
            self.shrink = np.maximum(size / typical, 1) ** 0.6
            x = g("Mul", x, 1 / self.shrink)
        low = min(float((activations.low / self.shrink).min()), 0)
        high = max(float((activations.high / self.shrink).max()), 1e-6)
        self.scale = np.float32((high - low) / 255)
        self.zero = np.uint8(round(-low / self.scale))
        self.x = g("QuantizeLinear", x, self.scale, self.zero)

    def __call__(self, weight: Tensor, bias: Tensor) -> str:
        """Scales are fixed, not taken from the batch, so a text's logits never depend on its neighbours."""
        g, matrix = self.g, weight.detach().cpu().numpy().T
        if self.activations is None:
            return g("Add", g("MatMul", self.x, restored(g, matrix)), bias)
        integers, scale = quantise(matrix * self.shrink[:, None], 0, WEIGHT_LEVELS)
        return g(
            "MatMulIntegerToFloat", self.x, sparse(g, integers), self.scale, scale[0], self.zero, "", bias
        )
