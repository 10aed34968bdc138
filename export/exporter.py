"""The one exporter. Tokens are packed end to end, and padded only to pass through attention."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor, nn

from hedgerow.export.graph import Graph
from hedgerow.export.tracing import traced_features
from hedgerow.export.weights import ActivationRange, QuantizedLinear, quantise
from hedgerow.runtime.routing import HEADS
from hedgerow.runtime.tokens import Windows
from hedgerow.runtime.version import EMBEDDINGS
from hedgerow.training.examples import infer
from hedgerow.training.heads import EXPERTS, TAU, Heads
from hedgerow.training.transformer import Activation, Model, Sublayer, Transformer

ActivationRanges = Mapping[nn.Module, ActivationRange]


def _tables(model: Model) -> list[np.ndarray]:
    words, scales = quantise(model.token_embeddings.cpu().numpy(), 1, 127)
    positions = [model.positions.cpu().numpy()] if isinstance(model, Transformer) else []
    return [*positions, scales, words]


def embeddings_file(model: Model) -> bytes:
    """The tables that all versions share."""
    return b"".join(table.tobytes() for table in _tables(model))


def _look_up(g: Graph, model: Model, ids: str, places: str | None = None) -> str:
    """Word vectors, plus those of their places, from the file that all versions share."""
    tables = _tables(model)
    offsets = np.cumsum([0, *(table.nbytes for table in tables)])
    *positions, scales, words = (
        g.external(t, EMBEDDINGS, int(at)) for t, at in zip(tables, offsets, strict=False)
    )
    vectors = g("Mul", g("Cast", g("Gather", words, ids), to=TensorProto.FLOAT), g("Gather", scales, ids))
    return vectors if places is None else g("Add", vectors, g("Gather", positions[0], places))


def measure_ranges(model: Transformer, ids: Windows) -> ActivationRanges:
    """The values that each matrix product is given on these texts."""
    ranges: dict[nn.Module, ActivationRange] = {}

    def note(module: nn.Module, _inputs: object, x: Tensor) -> None:
        low, high = (extreme.cpu().numpy() for extreme in x.aminmax(dim=0))
        old = ranges.get(module, ActivationRange(low, high))
        ranges[module] = ActivationRange(np.minimum(old.low, low), np.maximum(old.high, high))

    hooks = [tap.register_forward_hook(note) for s in model.sublayers for tap in (s.entering, s.leaving)]
    infer(model, ids, exact=True)
    for hook in hooks:
        hook.remove()
    return ranges


def _activate(g: Graph, x: str, name: Activation) -> str:
    if name.startswith("gelu"):
        return g("Gelu", x, approximate="tanh" if name == "gelu_tanh" else "none")
    return g(name.title(), x)


def _normalise(g: Graph, x: str, norm: nn.LayerNorm) -> str:
    return g("LayerNormalization", x, norm.weight, norm.bias, epsilon=norm.eps)


class _Body:
    """Mirrors `Transformer.features`, on [tokens, hidden]."""

    def __init__(self, g: Graph, model: Transformer, ranges: ActivationRanges) -> None:
        self.g, self.model, self.ranges = g, model, ranges
        flat = g("Reshape", "attention_mask", [-1])
        self.real = g("Reshape", g("NonZero", flat), [-1])  # where each packed token sits in the grid
        # Which packed token fills each cell of the grid. Padding repeats the text's last token.
        self.grid = g("Reshape", g("Sub", g("CumSum", flat, 0), 1), g("Shape", "attention_mask"))
        self.pooled = g("Gather", self.grid, -1 if model.family.decoder else 0, axis=1)
        self.keys = g("Unsqueeze", g("Cast", "attention_mask", to=TensorProto.BOOL), [1, 2])
        length = g("Shape", "attention_mask", start=1)
        self.pairs = g("Expand", self.keys, g("Concat", length, length, axis=0))

    def features(self) -> str:
        g, model = self.g, self.model
        ids = g("Gather", g("Reshape", "input_ids", [-1]), self.real)
        x = _look_up(g, model, ids, g("Mod", self.real, g("Shape", "input_ids", start=1)))
        x = x if model.family.decoder else _normalise(g, x, model.norm)
        for i, sublayer in enumerate(model.sublayers):
            x = self._sublayer(x, sublayer, last=i == model.last_attention)
        x = _normalise(g, x, model.norm) if model.family.decoder else x
        if model.pooler is None:
            return x
        return _activate(
            g, QuantizedLinear(g, x, None)(model.pooler.weight, model.pooler.bias), model.pooler_activation
        )

    def _sublayer(self, x: str, sublayer: Sublayer, last: bool) -> str:
        g, family = self.g, self.model.family
        if sublayer.norm is None:
            return x
        residual = g("Gather", x, self.pooled) if last else x
        if sublayer.width:
            x = _normalise(g, x, sublayer.norm) if family.decoder else x
            inner = QuantizedLinear(g, x, self.ranges.get(sublayer.entering))
            if sublayer.attends:
                units = self._attend(inner, sublayer, last)
            else:
                units = _activate(g, inner(sublayer.inner[0], sublayer.inner_bias[0]), family.activation)
            update = QuantizedLinear(g, units, self.ranges.get(sublayer.leaving))(
                sublayer.outer, sublayer.outer_bias
            )
        else:
            update = g.constant(sublayer.outer_bias)
        x = g("Add", residual, update)
        return x if family.decoder else _normalise(g, x, sublayer.norm)

    def _attend(self, inner: QuantizedLinear, sublayer: Sublayer, last: bool) -> str:
        g, family = self.g, self.model.family
        queries = g("Unsqueeze", self.pooled, [1]) if last else self.grid
        query, key, value = (
            g("Gather", inner(sublayer.inner[part], sublayer.inner_bias[part]), cells)
            for part, cells in enumerate([queries, self.grid, self.grid])
        )
        heads = sublayer.width // family.head_size
        attention = partial(g, "Attention", query, key, value, q_num_heads=heads, kv_num_heads=heads)
        if last:
            mixed = attention(self.keys)
        else:
            mixed = attention(is_causal=1) if family.decoder else attention(self.pairs)
        mixed = g("Reshape", mixed, [-1, sublayer.width])
        return mixed if last else g("Gather", mixed, self.real)


def _heads(g: Graph, features: str, heads: Heads) -> str:
    """Mirrors `Heads.forward`."""
    outputs = []
    for expert in heads.experts:
        x = features
        for layer in expert:
            x = g("Add", g("MatMul", x, layer.weight), layer.bias)
            x = x if layer is expert[-1] else g("Relu", x)
        outputs.append(x)
    votes = g("Transpose", g("Div", g("Sum", *outputs), float(EXPERTS)), perm=[1, 0, 2])
    seen = g("Concat", g("Flatten", votes), features, axis=1)
    gate = g("Unsqueeze", g("Gemm", seen, heads.gate.weight, heads.gate.bias, transB=1), [1])
    shares = g("Softmax", g("Div", g("Add", gate, "noise"), TAU))
    return g(
        "Add", g("Div", g("MatMul", shares, votes), heads.calibration.temperature), heads.calibration.bias
    )


@torch.no_grad()
def export(model: Model, heads: Heads, ranges: ActivationRanges) -> bytes:
    """Products that have a range run in int8, and the others in float. Weights are int8 either way."""
    g = Graph()
    if isinstance(model, Transformer):
        features = _Body(g, model, ranges).features()
    else:
        features = traced_features(g, model, _look_up(g, model, "input_ids"))
    return g.version(_heads(g, features, heads), HEADS, model.classifier.out_features)


@torch.no_grad()
def export_encoder(model: Transformer, ranges: ActivationRanges) -> bytes:
    """A version's graph that gives the pooled state in place of logits."""
    g = Graph()
    states = g("Unsqueeze", _Body(g, model, ranges).features(), [1])
    return g.version(states, HEADS, model.classifier.in_features)
