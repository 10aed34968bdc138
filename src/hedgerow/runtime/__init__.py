"""Bundles, ONNX inference and routing. Nothing here needs torch, transformers or Ray."""
