"""The preallocated cache pool. It owns the memory; engines decide what lies in it."""

import ctypes
import math
import mmap
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Generic, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from asr_runtime.support.tensors import Array

# The usual beam and its spares. A slab's pages cost memory only once they are written.
FEWEST_ROWS = 8
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.
# In bytes. A row of Whisper's logits, which each step copies, stays on the heap.
LARGEST_ON_HEAP, SPARE_HEAP = 2**18, 2**22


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


class HasRows(Protocol):
    rows: int


AnySlab = TypeVar("AnySlab", bound=HasRows)


class CachePool(Generic[AnySlab]):
    """Leases one slab to each running decode. It grows only when more run at once than before."""

    def __init__(
        self, allocate: Callable[[int], AnySlab], fewest_rows: int = FEWEST_ROWS, *, ready: int = 1
    ) -> None:
        """`allocate` is a method of the pool's owner. It is called for `ready` slabs at once."""
        # Weakly, or a cycle would keep the owner's weights in memory until the next collection.
        self._allocate = weakref.WeakMethod(allocate)
        self._fewest_rows = fewest_rows
        self.idle = [allocate(fewest_rows) for _ in range(ready)]

    @contextmanager
    def lease(self, rows: int) -> Iterator[AnySlab]:
        """Without a lock, since the garbage collector may end a lease at any moment."""
        slab = None
        with suppress(IndexError):
            slab = self.idle.pop()
        if slab is None or slab.rows < rows:
            slab = cast(Callable[[int], AnySlab], self._allocate())(max(rows, self._fewest_rows))
        try:
            yield slab
        finally:
            self.idle.append(slab)


def bytes_for(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> int:
    return math.prod(shape) * np.dtype(dtype).itemsize


def give_back_freed_memory() -> None:
    """glibc keeps what dropped sessions held, though no other thread can use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def keep_arrays_off_the_heap() -> None:
    """For a program of our own, since it holds for the whole process.

    glibc otherwise raises its threshold to the largest array that was ever freed. Each span's
    arrays have new sizes, so every thread's heap then grows with the holes that they leave.
    """
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(M_MMAP_THRESHOLD, LARGEST_ON_HEAP)
        set_option(M_TRIM_THRESHOLD, SPARE_HEAP)
