"""Writes ONNX graphs straight from weights: values, layers and quantisation."""
