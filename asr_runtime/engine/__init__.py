"""Runs graphs on onnxruntime behind one decoder protocol."""
