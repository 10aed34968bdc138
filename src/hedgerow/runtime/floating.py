"""A version with float products, for ONNX Runtime's CUDA provider, which has no kernel for our int8 one."""

from pathlib import Path

import onnx
from onnx import TensorProto
from onnx.external_data_helper import ExternalDataInfo, uses_external_data
from onnx.helper import make_node

from hedgerow.runtime.version import EMBEDDINGS


def with_float_products(file: bytes) -> onnx.ModelProto:
    """Weights and activations keep their rounding, so margins and thresholds hold on either provider."""
    model, nodes = onnx.load_from_string(file), []
    for node in model.graph.node:
        if node.op_type != "MatMulIntegerToFloat":
            nodes.append(node)
            continue
        x, weights, x_scale, weight_scales, x_zero, _, bias = node.input
        inputs, integers, matrix, product = (f"{node.name}/{step}" for step in range(4))
        nodes += [
            make_node("DequantizeLinear", [x, x_scale, x_zero], [inputs]),
            make_node("Cast", [weights], [integers], to=TensorProto.FLOAT),
            make_node("Mul", [integers, weight_scales], [matrix]),
            make_node("MatMul", [inputs, matrix], [product]),
            make_node("Add", [product, bias], node.output),
        ]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model


def float_model(path: str | Path) -> bytes:
    """A version as one self-contained model of standard operators.

    Args:
        path: A version's file inside its bundle.

    Example:
        >>> Path("float.onnx").write_bytes(float_model("bundle/v1.onnx"))
    """
    model = with_float_products(Path(path).read_bytes())
    embeddings = Path(path).with_name(EMBEDDINGS).read_bytes()  # onnx would refuse a symbolic link
    for tensor in filter(uses_external_data, model.graph.initializer):
        place = ExternalDataInfo(tensor)
        tensor.raw_data = embeddings[place.offset :][: place.length]
        tensor.data_location = TensorProto.DEFAULT
        del tensor.external_data[:]
    return bytes(model.SerializeToString())
