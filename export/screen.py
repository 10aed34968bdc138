"""The screen as an ONNX graph."""

from itertools import pairwise

import numpy as np
import torch
from onnx import TensorProto, helper

from hedgerow.export.graph import Graph
from hedgerow.export.weights import quantise
from hedgerow.runtime.screen import SILENT, SPANS
from hedgerow.training.screen import LOUDEST, ScreenNetwork
from hedgerow.umps.watching import DOUBTS

END = 2**62


@torch.no_grad()
def export_screen(network: ScreenNetwork) -> bytes:
    """Its outputs have a row for each token but the last few, which only complete the spans before them."""
    g, count = Graph(), network.alarms
    vectors, scales = quantise(network.vectors(torch.arange(len(network.table))).numpy(), 1, 127)
    table = g("Mul", g("Cast", vectors, to=TensorProto.FLOAT), scales)  # folded at load
    ids, doubts = g("Div", "tokens", np.int32(2**DOUBTS)), g("BitwiseAnd", "tokens", np.int32(2**DOUBTS - 1))
    states = [
        g("Relu", g("Add", g("Gather", table, ids), g("Gather", network.bits @ network.doubts, doubts)))
    ]
    for join, (shorter, longer) in zip(network.joins, pairwise(SPANS), strict=True):
        step, weight, bias = longer - shorter, *join.parameters()
        ends = g("Slice", states[-1], [0], [-step]), g("Slice", states[-1], [step], [END])
        states.append(g("Relu", g("Gemm", g("Concat", *ends, axis=1), weight.T, bias)))
    # With tokens on the last axis, the small steps below run over long rows.
    outputs = []
    for x, head, span in zip(states, network.heads, SPANS, strict=True):
        weight, bias = head.parameters()
        own = g("Gemm", weight, x, bias[:, None], transB=1)
        outputs.append(g("Unsqueeze", g("Slice", own, [0], [span - SPANS[-1] or END], [1]), [0]))
    every = g("Concat", *outputs, axis=0)
    alarms, gates, logits = (
        g("Slice", every, [a], [b], [1]) for a, b in pairwise([0, count, count + 1, END])
    )
    room = g("Slice", "room", [0], [1 - SPANS[-1]])
    fits = g("GreaterOrEqual", room, np.array(SPANS, np.int32)[:, None, None])
    loudness = g("Exp", g("Mul", g("Tanh", g("Div", gates, LOUDEST)), LOUDEST))
    weights = g("Mul", loudness, g("Cast", fits, to=TensorProto.FLOAT))
    votes = g("ReduceSum", g("Concat", weights, g("Mul", weights, logits), axis=1), [0], keepdims=0)
    g.alias(g("Transpose", g("ReduceMax", g("Where", fits, alarms, SILENT), [0], keepdims=0)), "alarms")
    g.alias(g("Transpose", votes), "votes")
    value, voted = helper.make_tensor_value_info, len(bias) - count
    return g.model(
        [value(name, TensorProto.INT32, ["tokens"]) for name in ("tokens", "room")],
        [value(name, TensorProto.FLOAT, ["starts", n]) for name, n in (("alarms", count), ("votes", voted))],
    )
