"""All that knows ONNX and onnxruntime: `graph/` writes graphs, and `sessions/` runs them.

Start with `graph/writer.py` and `sessions/session.py`.
"""
