"""A miniature of the `cpu` target's newest operators, to see whether onnxruntime runs them."""

import numpy as np

from asr_runtime.export.cpu import attend_to_cache, project_by_block
from asr_runtime.export.graph import Graph
from asr_runtime.export.layers import Affine
from asr_runtime.families.base import Heads

WIDTH = 32


def probe_graph() -> bytes:
    """Two equal queries over four frames whose values are 0, 2, 4 and 6, then an identity layer.

    So every element of the result is 3. A causal mask or a misread cache would change that.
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
