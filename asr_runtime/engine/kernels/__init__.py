"""Our own operators for onnxruntime on x86, in C. `graph/kernels.py` writes graphs with them.

Start with `linear.c`, and follow it through `rounding.c` and `product.c` to `instructions.h`.
"""
