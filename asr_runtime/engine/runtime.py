"""The one place that imports onnxruntime: sessions, and buffers bound to them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr_runtime.errors import DamagedFile, ModelError, reason
from asr_runtime.tensors import Array

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read once, on import.
import onnxruntime

FATAL_ONLY = 4  # Failures reach the caller as exceptions; onnxruntime need not print them too.
VERSION = tuple(int(part) for part in onnxruntime.__version__.split(".")[:2])
# By default an idle session's threads spin on, and take cores from the session that runs.
# A short spin, where it can be had, still bridges the gap between two decoder steps.
SPINNING = (
    ("session.intra_op.spin_duration_us", "1000")
    if VERSION >= (1, 30)
    else ("session.force_spinning_stop", "1")
)
SESSION_SETTINGS = {
    "session.use_env_allocators": "1",
    "session.use_device_allocator_for_initializers": "1",  # So that weights go with their session.
    "session.dynamic_block_base": "4",  # A thread that was held up is left less of the work.
}
ARENA_BYTES = 2**27  # In one piece, freed blocks merge. Only pages that are written cost memory.
DTYPES = {
    "tensor(float)": "float32",
    "tensor(int8)": "int8",
    "tensor(int32)": "int32",
    "tensor(int64)": "int64",
}


class Port(NamedTuple):
    """An input or output as its graph declares it."""

    dtype: str
    dims: tuple[int | str | None, ...]

    def shape(self, **sizes: int) -> tuple[int, ...]:
        return tuple(dim if isinstance(dim, int) else sizes[str(dim)] for dim in self.dims)

    def cache_shape(self, rows: int, length: int) -> tuple[int, ...]:
        """For a cache [rows, heads, length, size], whatever an exporter has called those axes."""
        return Port(self.dtype, (rows, self.dims[1], length, self.dims[3])).shape()


@cache
def _share_one_arena() -> None:
    """Scratch memory then follows the graphs that run at once, not all that have ever run."""
    kinds = (onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT)
    settings = {"initial_chunk_size_bytes": ARENA_BYTES, "max_dead_bytes_per_chunk": 4096}
    with suppress(Exception):  # The program may have registered its own.
        onnxruntime.create_and_register_allocator(
            onnxruntime.OrtMemoryInfo("Cpu", *kinds), onnxruntime.OrtArenaCfg(settings)
        )


def _options(threads: int) -> onnxruntime.SessionOptions:
    _share_one_arena()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = FATAL_ONLY
    # A plan would be kept for every input shape, and nearly every span has a new one.
    options.enable_mem_pattern = False
    options.enable_mem_reuse = False  # The arena reuses buffers too, and gives them back sooner.
    for entry in (SPINNING, *SESSION_SETTINGS.items()):
        options.add_session_config_entry(*entry)
    return options


class Session:
    """One graph, ready to run from any number of threads."""

    def __init__(self, graph: Path | bytes, threads: int) -> None:
        self.name = str(graph) if isinstance(graph, Path) else "a built-in graph"
        options = _options(threads)
        try:
            self.native = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors have no narrower common base.
            raise DamagedFile(f"cannot load {self.name}: {reason(error)}") from error
        self.inputs, self.outputs = (
            {port.name: Port(DTYPES.get(port.type, port.type), tuple(port.shape)) for port in ports}
            for ports in (self.native.get_inputs(), self.native.get_outputs())
        )

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        try:
            return list(self.native.run(None, inputs))
        except Exception as error:
            raise self.failure(error) from error

    def failure(self, error: Exception) -> ModelError:
        return ModelError(f"{self.name} failed: {reason(error)}")


class Binding:
    """Arrays that a session reads and writes where they lie. Bind once, then change contents."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._native = session.native.io_binding()
        self._alive: dict[str, Array] = {}  # onnxruntime holds only their addresses.

    def bind(self, arrays: Mapping[str, Array]) -> None:
        """Bind the inputs and outputs that the graph declares; other names are passed over."""
        for name, array in arrays.items():
            if name in self.session.inputs:
                array = np.ascontiguousarray(array)
                bind = self._native.bind_input
            elif name in self.session.outputs:
                bind = self._native.bind_output
            else:
                continue
            bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
            self._alive[name] = array

    def run(self) -> None:
        try:
            self.session.native.run_with_iobinding(self._native)
        except Exception as error:
            raise self.session.failure(error) from error
