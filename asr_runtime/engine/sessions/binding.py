"""Buffers that a session reads and writes where they lie, on the host or on a device."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.session import Session, onnxruntime
from asr_runtime.errors import ModelError, reason
from asr_runtime.support.tensors import Array


@contextmanager
def _using(device: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise ModelError(
            f"the device '{device}' failed or is out of memory ({reason(error)}); "
            "try a smaller model or another device"
        ) from error


@dataclass(frozen=True)
class DeviceArray:
    """Memory on a device, or a part of it. Only a whole one can be read or written."""

    whole: Any
    device: str
    dtype: str
    shape: tuple[int, ...]
    number: int = 0  # Of the device.
    offset: int = 0  # In bytes.

    @classmethod
    def zeros(cls, shape: tuple[int, ...], dtype: str, placement: Placement) -> DeviceArray:
        device, number = placement.device, placement.number
        with _using(device):
            value = onnxruntime.OrtValue.ortvalue_from_numpy(np.zeros(shape, dtype), device, number)
        return cls(value, device, dtype, shape, number)

    def start(self, shape: tuple[int, ...]) -> DeviceArray:
        return replace(self, shape=shape)

    def rows(self, first: int, count: int) -> DeviceArray:
        offset = self.offset + first * self._bytes // self.shape[0]
        return replace(self, shape=(count, *self.shape[1:]), offset=offset)

    def as_bytes(self) -> DeviceArray:
        return replace(self, dtype="uint8", shape=(self._bytes,))

    def read(self) -> Array:
        with _using(self.device):
            array: Array = self.whole.numpy()
        return array

    def write(self, values: Array) -> None:
        with _using(self.device):
            self.whole.update_inplace(values)

    @property
    def _bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


class Binding:
    """On the CPU an array need only be bound once; its contents can then change between runs."""

    def __init__(self, session: Session, replay: int | None = None) -> None:
        self.session = session
        self._native = session.native.io_binding()
        self._alive: dict[str, object] = {}  # onnxruntime holds only their addresses.
        self._options = None
        if replay is not None:
            self._options = onnxruntime.RunOptions()
            self._options.add_run_config_entry("gpu_graph_id", str(replay))

    def bind(self, arrays: Mapping[str, Array | DeviceArray]) -> None:
        """Bind the inputs and outputs that the graph declares; other names are passed over."""
        for name, array in arrays.items():
            if not (port := self.session.inputs.get(name)) and name not in self.session.outputs:
                continue
            if isinstance(array, DeviceArray):
                device = (array.device, array.number)
                address = array.whole.data_ptr() + array.offset
            else:
                array = np.asarray(array, port.dtype, order="C") if port else array
                device, address = ("cpu", 0), array.ctypes.data
            bind = self._native.bind_input if port else self._native.bind_output
            bind(name, *device, np.dtype(array.dtype).type, array.shape, address)
            self._alive[name] = array

    def run(self, arrays: Mapping[str, Array | DeviceArray] = {}) -> None:
        try:
            self.bind(arrays)
            with self.session.turn:
                self.session.native.run_with_iobinding(self._native, self._options)
        except Exception as error:
            raise self.session.failure(error) from error
