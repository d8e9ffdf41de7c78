"""The adapter for `cuda` graphs. On the CPU it does the same things, with the host as device."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from asr_runtime.engine.devices import Placement
from asr_runtime.engine.graphs import Graphs
from asr_runtime.engine.pool import CachePool, bytes_for
from asr_runtime.engine.protocol import Batch, Decoder, Step
from asr_runtime.engine.providers import build_copy_graph
from asr_runtime.engine.resident import Accelerator, ResidentSlab, usual_count
from asr_runtime.engine.rows import advance_in_pieces, reassign
from asr_runtime.families.base import Family, Window
from asr_runtime.store.cache import small_graph

FEWEST_BATCH_ROWS, MOST_BATCH_ROWS = 4, 32
BATCH_BYTES = 2**31  # For its caches, so that a large model still fits a small GPU.


class CudaEngine:
    aligns = True
    folds = False

    def __init__(self, folder: Path, family: Family, placement: Placement) -> None:
        self.graphs = Graphs.load(folder, placement, replays=True)
        copier = small_graph("copy", build_copy_graph, placement._replace(threads=1))
        self._accelerator = Accelerator(self.graphs, copier, family, placement.device)
        row = (2 * family.decoder_layers, family.max_tokens + family.max_frames, family.width)
        fitting = BATCH_BYTES // bytes_for(row, "float16") if placement.device == "cuda" else 0
        rounded_down = usual_count(fitting + 1) // 2
        self.batch_rows = min(max(rounded_down, FEWEST_BATCH_ROWS), MOST_BATCH_ROWS)
        self.pool = CachePool(self._allocate)
        self.batch_pool = CachePool(self._allocate_batch, self.batch_rows, ready=0)

    @contextmanager
    def start(self, window: Window, rows: int) -> Iterator[Decoder]:
        with self.pool.lease(usual_count(rows)) as slab:
            slab.encode(0, window)
            yield CudaDecoder(slab, 0, len(window.frame_bias))

    @contextmanager
    def start_batch(self) -> Iterator[Batch]:
        with self.batch_pool.lease(self.batch_rows) as slab:
            yield CudaBatch(slab)

    def _allocate(self, rows: int) -> ResidentSlab:
        return self._accelerator.do(partial(ResidentSlab, self._accelerator, rows, spans=1))

    def _allocate_batch(self, rows: int) -> ResidentSlab:
        return self._accelerator.do(partial(ResidentSlab, self._accelerator, rows, spans=rows))


class CudaDecoder:
    def __init__(self, slab: ResidentSlab, slot: int, frames: int) -> None:
        self._slab = slab
        self._first = slot
        self._frames = frames
        self._slots = [0]  # Counted from the first.
        self._length = 0

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        if len(tokens[0]) > 1:
            return advance_in_pieces(self.advance, tokens[0], scored, 1)
        slots = [self._first + slot for slot in self._slots]
        step = self._slab.step(slots, [token for (token,) in tokens], [self._length] * len(slots))
        self._length += 1
        return step.part(slice(None), self._frames)

    def reorder(self, parents: Sequence[int]) -> None:
        self._slots = reassign(self._slots, parents, self._slab.copy)

    def rewind(self, length: int) -> None:
        self._length = length
        self.reorder([0])


class CudaBatch:
    def __init__(self, slab: ResidentSlab) -> None:
        self._slab = slab
        self._frames = [0] * slab.rows

    def place(self, row: int, window: Window) -> None:
        self._slab.encode(row, window)
        self._frames[row] = len(window.frame_bias)

    def alone(self, row: int) -> Decoder:
        return CudaDecoder(self._slab, row, self._frames[row])

    def advance(self, tokens: Sequence[int], lengths: Sequence[int]) -> Step:
        return self._slab.step(range(len(tokens)), tokens, lengths)

    def leave(self, row: int, lengths: Sequence[int]) -> None:
        if row != (last := len(lengths) - 1):
            self._slab.copy(last, row)
            self._frames[row] = self._frames[last]
