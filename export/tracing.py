"""The body of a model with no structured support, traced by torch and spliced into our graph."""

import logging
import warnings

import onnx.compose
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from hedgerow.export.graph import Graph
from hedgerow.export.weights import restored
from hedgerow.training.generic import GenericModel

# Later opsets get a fused RotaryEmbedding that fails on batches. These operators mean the same in ours.
OPSET = 20
SMALL = 1024  # weights; a smaller constant is not worth quantising


class _Features(nn.Module):
    def __init__(self, model: GenericModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        return self.model.features(vectors, mask)


def traced_features(g: Graph, model: GenericModel, vectors: str) -> str:
    """From word vectors [texts, tokens, hidden] to features [texts, hidden]."""
    example = (
        model.token_embeddings[:1].expand(2, 7, -1).clone(),
        (torch.arange(7) < torch.tensor([[7], [4]])).long(),
    )
    free = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Features(model).eval(), example, dynamic_shapes=[free, free], opset_version=OPSET, verbose=False
        )
    assert program is not None
    body = onnx.compose.add_prefix(program.model_proto, "body/").graph
    for given, own in zip((vectors, "attention_mask"), body.input, strict=True):
        g.alias(given, own.name)
    for tensor in body.initializer:
        array = numpy_helper.to_array(tensor)
        matrix = array.ndim == 2 and array.dtype.kind == "f" and array.size > SMALL
        g.alias(restored(g, array) if matrix else g.constant(array), tensor.name)
    for node in body.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths in them
        g.nodes.append(node)
    return body.output[0].name
