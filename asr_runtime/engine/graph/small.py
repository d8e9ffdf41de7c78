"""The helper graphs that belong to no speech model."""

import numpy as np

from asr_runtime.engine.graph import operators
from asr_runtime.engine.graph.fused import attend_to_cache, project_by_block
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.layers import Affine
from asr_runtime.engine.graph.silero import silero_graph
from asr_runtime.engine.graph.writer import Graph

WIDTH = 32


def probe_graph() -> bytes:
    """A miniature of the `cpu` target's newest operators, to see whether onnxruntime runs them.

    Two equal queries attend to frames of 0, 2, 4 and 6, and an identity layer follows. So every
    element of the result is 3. A causal mask or a misread cache would change that.
    """
    graph = Graph("probe")
    keys = np.zeros((1, 1, 4, WIDTH), np.int8)
    values = keys + np.arange(0, 8, 2, dtype=np.int8)[:, None]
    nothing = np.zeros((1, 0, WIDTH))
    level = graph.input("level", np.float32, [1])
    attended, *_ = attend_to_cache(
        graph,
        Heads(count=1, size=WIDTH, output_name=""),
        level * np.ones((1, 2, WIDTH)),
        [graph.constant(part) for part in (nothing, nothing, keys, values)],
        (np.array([3], np.int32), np.int32(4), np.zeros((1, 1, 2, 4))),
        quantized=True,
        shares=True,
    )
    result = project_by_block(attended, Affine(np.eye(WIDTH, dtype=np.float32), None))
    graph.output("result", result, np.float32, [1, 2, WIDTH])
    return graph.serialise()


def kernel_probe_graph() -> bytes:
    """Every element of its result is 3 as well."""
    graph = Graph("kernel-probe")
    x = graph.input("level", np.float32, [1]) * np.full(WIDTH, 3.0)
    result = operators.linear(x, Affine(np.eye(WIDTH, dtype=np.float32), None))
    graph.output("result", result, np.float32, [WIDTH])
    return graph.serialise()


def copy_graph() -> bytes:
    """onnxruntime has no other way to copy part of a buffer within a device."""
    graph = Graph("copy")
    source = graph.input("source", np.uint8, ["bytes"])
    graph.output("copy", graph.op("Identity", source), np.uint8, ["bytes"])
    return graph.serialise()


SMALL_GRAPHS = {
    "probe": probe_graph,
    "kernel-probe": kernel_probe_graph,
    "copy": copy_graph,
    "silero-6.2": silero_graph,
}
