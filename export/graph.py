"""A small writer of ONNX graphs."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

OPSET = 23  # its Attention is twice as fast on short texts as ONNX Runtime's own MultiHeadAttention
CONTRIB = {"MatMulIntegerToFloat"}  # in every build of ONNX Runtime
Input = str | ArrayLike | Tensor


class Graph:
    """An ONNX graph in the making. Values are known by their names: `z = g("Add", x, y)`."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: Input) -> str:
        """The name of a new initialiser with this value. A name is passed through."""
        if isinstance(value, str):
            return value
        array = value.detach().cpu().numpy() if isinstance(value, Tensor) else np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def external(self, like: np.ndarray, file: str, offset: int) -> str:
        """A constant whose bytes lie in another file, which several models may share."""
        kind = helper.np_dtype_to_tensor_dtype(like.dtype)
        tensor = TensorProto(name=f"c{len(self.constants)}", data_type=kind, dims=like.shape)
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in {"location": file, "offset": offset, "length": like.nbytes}.items():
            tensor.external_data.add(key=key, value=str(value))
        self.constants.append(tensor)
        return tensor.name

    def __call__(self, operator: str, *inputs: Input, **attributes: Any) -> str:
        """Add a node, with any inputs that are not names as constants, and give its output's name."""
        output, domain = f"{operator}_{len(self.nodes)}", "com.microsoft" if operator in CONTRIB else ""
        names = list(map(self.constant, inputs))
        self.nodes.append(helper.make_node(operator, names, [output], output, domain=domain, **attributes))
        return output

    def alias(self, value: str, name: str) -> None:
        """Give a value a second name."""
        self.nodes.append(helper.make_node("Identity", [value], [name]))

    def version(self, logits: str, heads: int, classes: int) -> bytes:
        """The serialised model, with a version's three inputs and these logits as its output."""
        self.alias(logits, "logits")
        value = helper.make_tensor_value_info
        inputs = [
            value("input_ids", TensorProto.INT64, ["texts", "tokens"]),
            value("attention_mask", TensorProto.INT64, ["texts", "tokens"]),
            value("noise", TensorProto.FLOAT, ["texts", "draws", heads]),
        ]
        return self.model(inputs, [value("logits", TensorProto.FLOAT, ["texts", "draws", classes])])

    def model(self, inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto]) -> bytes:
        """The serialised model."""
        graph = helper.make_graph(self.nodes, "hedgerow", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString())
