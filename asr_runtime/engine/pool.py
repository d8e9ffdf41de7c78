"""The preallocated cache pool. It owns the memory; adapters decide what lies in it."""

import math
import mmap
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from asr_runtime.tensors import Array

# Each buffer's name and size in bytes, for a number of rows.
Layout: TypeAlias = Callable[[int], Mapping[str, int]]

# The usual beam and its spares. A slab's pages cost memory only once they are written.
FEWEST_ROWS = 8


class Slab:
    """Flat buffers, each as large as one decode can ever need."""

    def __init__(self, rows: int, sizes: Mapping[str, int]) -> None:
        self.rows = rows
        # Mapped directly: numpy would ask for huge pages, which make unused rows resident.
        self.buffers = {
            name: np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.uint8)
            for name, size in sizes.items()
        }

    def view(self, name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
        """The start of a buffer as a contiguous array of exactly this shape."""
        return np.ndarray(shape, dtype, self.buffers[name])


class CachePool:
    """Leases one slab to each running decode. It grows only when more run at once than before."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._lock = threading.Lock()
        self.idle = [self._allocate(FEWEST_ROWS)]

    @contextmanager
    def lease(self, rows: int) -> Iterator[Slab]:
        with self._lock:
            slab = self.idle.pop() if self.idle else None
        if slab is None or slab.rows < rows:
            slab = self._allocate(max(rows, FEWEST_ROWS))
        try:
            yield slab
        finally:
            with self._lock:
                self.idle.append(slab)

    def _allocate(self, rows: int) -> Slab:
        return Slab(rows, self._layout(rows))


def bytes_for(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> int:
    return math.prod(shape) * np.dtype(dtype).itemsize
