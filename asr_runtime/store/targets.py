"""Chooses the target that this installation of onnxruntime can run."""

from functools import cache

import numpy as np

from asr_runtime.errors import ModelError
from asr_runtime.store.cache import small_graph

PROBE_RESULT = 3.0


@cache
def runs_cpu_target() -> bool:
    """Tried rather than read from the version: builds differ in the operators that they have."""
    try:
        (result,) = small_graph("probe", _build).run({"level": np.ones(1, np.float32)})
    except ModelError:
        return False
    return bool(np.allclose(result, PROBE_RESULT, atol=0.1))


def _build() -> bytes:
    from asr_runtime.export.probe import probe_graph

    return probe_graph()
