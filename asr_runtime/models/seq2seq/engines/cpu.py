"""The engine for `cpu` graphs: each cache buffer is both a step's past and its present."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.pool import CachePool, Slab, bytes_for
from asr_runtime.models.seq2seq.engines.base import BaseEngine, StepRunner
from asr_runtime.models.seq2seq.engines.kv_cache import SlotDecoder, copy_row
from asr_runtime.models.seq2seq.family import Seq2SeqFamily, Window
from asr_runtime.models.seq2seq.protocol import Decoder, DecoderBatch, Step, advance_in_pieces
from asr_runtime.support.tensors import Array, Floats


class CpuEngine(BaseEngine):
    batch_rows = 3  # More cost memory, and make a row's step only a little cheaper.

    def __init__(self, folder: Path, family: Seq2SeqFamily, placement: Placement) -> None:
        super().__init__(folder, family, placement)
        self.batch_pool = CachePool(self._allocate_batch, self.batch_rows, ready=0)

    @contextmanager
    def start_batch(self) -> Iterator[DecoderBatch]:
        with self.batch_pool.lease(self.batch_rows) as slab:
            yield CpuBatch(self, slab)

    def caches(self, slab: Slab, names: Sequence[str]) -> dict[str, Array]:
        """At their full capacity, for all of the slab's rows."""
        return {name: slab.view(name, *self._form(name, slab.rows)) for name in names}

    def _form(self, cache: str, rows: int) -> tuple[tuple[int, ...], str]:
        port = self.graphs.decoder_step.inputs[f"past_{cache}"]
        capacities = {"capacity": self.family.max_tokens, "frame_capacity": self.family.max_frames}
        return port.shape(rows=rows, spans=rows, **capacities), port.dtype

    def _self_cache_layout(self, rows: int) -> dict[str, int]:
        return {cache: bytes_for(*self._form(cache, rows)) for cache in self.graphs.self_caches}

    def _allocate_batch(self, rows: int) -> Slab:
        cross = {cache: bytes_for(*self._form(cache, rows)) for cache in self.graphs.cross_caches}
        return Slab(rows, self._layout(rows) | cross)

    def _decoder(self, slab: Slab, runner: StepRunner) -> Decoder:
        return CpuDecoder(runner, self.caches(slab, self.graphs.self_caches))


class CpuDecoder(SlotDecoder):
    def __init__(self, runner: StepRunner, caches: dict[str, Array]) -> None:
        super().__init__()
        self._runner = runner
        self._caches = caches  # Each [slots, heads, capacity, size].
        self._bind_rows(1)

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        # GroupQueryAttention refuses more queries than the cache has frames.
        if len(tokens[0]) > (frames := self._runner.frames):
            return advance_in_pieces(self.advance, tokens[0], scored, frames, frames)
        step = self._runner.run(tokens, self._slots, [self._length] * len(tokens), scored)
        self._length += len(tokens[0])
        return step

    def reorder(self, parents: Sequence[int]) -> None:
        if len(parents) != len(self._slots):
            self._bind_rows(len(parents))
        super().reorder(parents)

    def _copy(self, source: int, slot: int) -> None:
        copy_row(self._caches, source, slot, self._length)

    def _bind_rows(self, rows: int) -> None:
        self._runner.bind_in_place(_rows_of(self._caches, slice(rows)))


class CpuBatch:
    def __init__(self, engine: CpuEngine, slab: Slab) -> None:
        self._engine = engine
        self._slab = slab
        self._own = engine.caches(slab, engine.graphs.self_caches)
        self._cross = engine.caches(slab, engine.graphs.cross_caches)
        self._biases: list[Floats] = []
        self._runner: StepRunner | None = None  # Bound to the present rows.

    def place(self, row: int, window: Window) -> None:
        frames = window.frames
        for name, cache in self._engine.graphs.encode(
            window.inputs, frames, frames, self._slab
        ).items():
            self._cross[name][row, ..., :frames, :] = cache[0]
        self._biases[row:] = [window.frame_bias]
        self._runner = None

    def alone(self, row: int) -> Decoder:
        rows = slice(row, row + 1)
        return CpuDecoder(self._listening(rows), _rows_of(self._own, rows))

    def advance(self, tokens: Sequence[int], lengths: Sequence[int]) -> Step:
        if self._runner is None:
            self._runner = self._listening(slice(len(tokens)))
            self._runner.bind_in_place(_rows_of(self._own, slice(len(tokens))))
        return self._runner.run([[token] for token in tokens], range(len(tokens)), lengths, 1)

    def leave(self, row: int, lengths: Sequence[int]) -> None:
        if row != (last := len(lengths) - 1):
            bias = self._biases[row] = self._biases[last]
            copy_row(self._own, last, row, lengths[last])
            copy_row(self._cross, last, row, len(bias))
        self._runner = None

    def _listening(self, rows: slice) -> StepRunner:
        runner = StepRunner(self._engine.graphs, self._slab)
        runner.listen_to(_rows_of(self._cross, rows), self._biases[rows])
        return runner


def _rows_of(caches: dict[str, Array], rows: slice) -> dict[str, Array]:
    return {name: cache[rows] for name, cache in caches.items()}
