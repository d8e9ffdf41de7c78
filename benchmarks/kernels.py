"""Our ways and onnxruntime's to multiply by a feed-forward layer's weights, on this processor."""

from collections.abc import Callable
from functools import partial

import numpy as np

from asr_runtime.apps.cli.tables import table
from asr_runtime.engine.graph import operators, quantize
from asr_runtime.engine.graph.fused import project_by_block
from asr_runtime.engine.graph.layers import Affine
from asr_runtime.engine.graph.writer import FUSED_DOMAIN, Graph, Value
from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.limits import default_threads
from asr_runtime.engine.sessions.providers import why_no_kernels
from asr_runtime.engine.sessions.session import Session
from asr_runtime.support.tensors import Floats
from benchmarks import corpus
from benchmarks.limit import best_seconds

INPUTS, OUTPUTS = 1024, 4096
LAYERS = 24  # Enough that their weights do not stay in the processor's cache.
ROWS = (1, 12, 100)  # A decoder's step, and Parakeet's frames for 1 and 8 seconds.

Kernel = Callable[[Value, Floats], Value]


def signed(x: Value, weight: Floats) -> Value:
    levels, scales = quantize.by_row(weight, quantize.SEVEN_BITS)
    return x.graph.op("DynamicQuantizeMatMul", x, levels.T, scales, domain=FUSED_DOMAIN)


def unsigned(x: Value, weight: Floats) -> Value:
    levels, scales = quantize.by_row(weight, quantize.EIGHT_BITS)
    middle = np.full(OUTPUTS, 128, np.uint8)
    shifted = levels.T.view(np.uint8) + middle
    return x.graph.op("DynamicQuantizeMatMul", x, shifted, scales, middle, domain=FUSED_DOMAIN)


def in_blocks(bits: int, x: Value, weight: Floats) -> Value:
    return project_by_block(x, Affine(weight, None), bits)


def ours(bits: int, x: Value, weight: Floats) -> Value:
    return operators.linear(x, Affine(weight, None), bits=bits)


KERNELS: dict[str, Kernel] = {
    **({} if why_no_kernels() else {f"{n} bits, ours": partial(ours, n) for n in (7, 8, 4)}),
    "7 bits, signed": signed,
    "8 bits, unsigned": unsigned,
    "8 bits, in blocks": partial(in_blocks, 8),
    "4 bits, in blocks": partial(in_blocks, 4),
    "float32": lambda x, weight: x @ weight.T,
}


def session_for(kernel: Kernel) -> Session:
    graph, random = Graph("kernel"), np.random.default_rng(0)
    x = graph.input("x", np.float32, ["rows", INPUTS])
    for layer in range(LAYERS):
        product = kernel(x, random.standard_normal((OUTPUTS, INPUTS), np.float32))
        graph.output(f"y{layer}", product, np.float32, ["rows", OUTPUTS])
    return Session(graph.serialise(), Placement(default_threads()))


def rate(session: Session, rows: int) -> float:
    """Billions of operations a second."""
    run = partial(session.run, {"x": np.ones((rows, INPUTS), np.float32)})
    return 2 * rows * INPUTS * OUTPUTS * LAYERS / best_seconds(run, 1) / 1e9


def main() -> None:
    sessions = {name: session_for(kernel) for name, kernel in KERNELS.items()}
    columns = [[f"{rate(each, rows):.0f}" for each in sessions.values()] for rows in ROWS]
    print(table([("GOP/S FOR ROWS", *map(str, ROWS)), *zip(sessions, *columns, strict=True)]))
    print(corpus.machine())


if __name__ == "__main__":
    main()
