"""A version with float products, for ONNX Runtime's CUDA provider, which has no kernel for our int8 one."""

from pathlib import Path

import onnx
from onnx import TensorProto
from onnx.helper import make_node


def float_model(path: Path) -> bytes:
    """Weights and activations keep their rounding, so margins and thresholds hold on either provider."""
    model, nodes = onnx.load(path), []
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
    return bytes(model.SerializeToString())
