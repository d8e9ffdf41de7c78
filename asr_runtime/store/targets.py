"""Chooses the target and precision that a device, and this onnxruntime, can run."""

from functools import cache

import numpy as np

from asr_runtime.engine.devices import DEVICES
from asr_runtime.errors import ModelError, OptionError
from asr_runtime.options import TARGET_PRECISIONS
from asr_runtime.store.cache import small_graph

PROBE_RESULT = 3.0


def choose_variant(device: str, precision: str) -> tuple[str, str]:
    precision = DEVICES[device].precision if precision == "auto" else precision
    for target in DEVICES[device].targets:
        if can_run(device, target, precision):
            return target, precision
    raise OptionError(f"{precision} is for the CPU; on '{device}' leave precision as auto")


def can_run(device: str, target: str, precision: str) -> bool:
    if target not in DEVICES[device].targets or precision not in TARGET_PRECISIONS[target]:
        return False
    if device == "cpu":
        return target != "cpu" or runs_cpu_target()
    # Their int8 products would go back to the CPU, and CUDA's GroupQueryAttention has no float32.
    return precision != "int8" and (target, precision) != ("cuda", "float32")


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
