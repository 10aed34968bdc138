"""From a torch model to packed int8 ONNX with sparse weights, checked against the original."""
