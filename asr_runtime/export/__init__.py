"""Writes a family's network as ONNX graphs, straight from its weights."""
