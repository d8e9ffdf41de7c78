"""Runs graphs on onnxruntime: sessions, devices, bound buffers and the cache pool."""
