"""Runs a small graph on the kernels of every instruction set that this processor has."""

import os
import platform
from pathlib import Path

import numpy as np
import onnx
import pytest

from asr_runtime.engine.graph.writer import Graph
from asr_runtime.engine.kernels.library import instruction_sets, library_for
from asr_runtime.engine.sessions.session import FATAL_ONLY, onnxruntime

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
x86_only = pytest.mark.skipif(not IS_X86, reason="the kernels are for x86")
OTHER_BUILD = "ASR_RUNTIME_TEST_KERNELS"  # A folder of libraries to test instead.


def libraries():
    if folder := os.environ.get(OTHER_BUILD):
        return sorted(Path(folder).iterdir())
    return [library_for(name) for name in instruction_sets()]


def compute(write, *, types=(np.float32,), **inputs):
    """What `write` makes of the inputs. Every instruction set must give the same bits."""
    graph = Graph("test")
    ports = {
        n: graph.input(n, a.dtype, [f"{n}{i}" for i in range(a.ndim)]) for n, a in inputs.items()
    }
    values = write(**ports)
    for index, value in enumerate(values if len(types) > 1 else [values]):
        graph.output(f"y{index}", value, types[index], [])
    model, results = onnx.load_from_string(graph.serialise()), []
    for port in model.graph.output:
        port.type.tensor_type.ClearField("shape")
    for index, library in enumerate(libraries()):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 2 - index % 2, FATAL_ONLY
        options.enable_cpu_mem_arena = False  # So that a sanitiser sees where each tensor ends.
        options.enable_mem_pattern = False
        options.register_custom_ops_library(str(library))
        results.append(
            onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)
        )
    for result in results[1:]:
        for own, first in zip(result, results[0], strict=True):
            np.testing.assert_array_equal(own, first)
    return results[0] if len(types) > 1 else results[0][0]


def error(found, expected):
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / (np.linalg.norm(expected) or 1)
