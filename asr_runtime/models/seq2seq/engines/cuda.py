"""The engine for `cuda` graphs. On the CPU it does the same things, with the host as device."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from asr_runtime.engine.sessions.binding import Binding, DeviceArray
from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.pool import CachePool, bytes_for
from asr_runtime.engine.sessions.session import Session, small_graph
from asr_runtime.models.seq2seq.engines.graphs import Graphs
from asr_runtime.models.seq2seq.engines.kv_cache import SlotDecoder
from asr_runtime.models.seq2seq.family import Seq2SeqFamily, Window
from asr_runtime.models.seq2seq.protocol import (
    Decoder,
    DecoderBatch,
    Shortlist,
    Step,
    advance_in_pieces,
)
from asr_runtime.support.tensors import MASKED, Floats

FEWEST_BATCH_ROWS, MOST_BATCH_ROWS = 4, 32
BATCH_BYTES = 2**31  # For its caches, so that a large model still fits a small GPU.

Result = TypeVar("Result")

_replay_numbers = itertools.count(1)


class CudaEngine:
    aligns = True
    folds = False

    def __init__(self, folder: Path, family: Seq2SeqFamily, placement: Placement) -> None:
        self.graphs = Graphs.load(folder, placement, replays=True)
        copier = small_graph("copy", placement._replace(threads=1))
        self._accelerator = Accelerator(self.graphs, copier, family, placement)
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
            yield CudaDecoder(slab, 0, window.frames)

    @contextmanager
    def start_batch(self) -> Iterator[DecoderBatch]:
        with self.batch_pool.lease(self.batch_rows) as slab:
            yield CudaBatch(slab)

    def _allocate(self, rows: int) -> DeviceSlab:
        return self._accelerator.do(partial(DeviceSlab, self._accelerator, rows, spans=1))

    def _allocate_batch(self, rows: int) -> DeviceSlab:
        return self._accelerator.do(partial(DeviceSlab, self._accelerator, rows, spans=rows))


class CudaDecoder(SlotDecoder):
    def __init__(self, slab: DeviceSlab, slot: int, frames: int) -> None:
        super().__init__()
        self._slab = slab
        self._first = slot  # Its slots are counted from this one.
        self._frames = frames

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        if len(tokens[0]) > 1:
            return advance_in_pieces(self.advance, tokens[0], scored, 1)
        slots = [self._first + slot for slot in self._slots]
        step = self._slab.step(slots, [token for (token,) in tokens], [self._length] * len(slots))
        self._length += 1
        return step.part(slice(None), self._frames)

    def _copy(self, source: int, slot: int) -> None:
        self._slab.copy(source, slot)


class CudaBatch:
    def __init__(self, slab: DeviceSlab) -> None:
        self._slab = slab
        self._frames = [0] * slab.rows

    def place(self, row: int, window: Window) -> None:
        self._slab.encode(row, window)
        self._frames[row] = window.frames

    def alone(self, row: int) -> Decoder:
        return CudaDecoder(self._slab, row, self._frames[row])

    def advance(self, tokens: Sequence[int], lengths: Sequence[int]) -> Step:
        return self._slab.step(range(len(tokens)), tokens, lengths)

    def leave(self, row: int, lengths: Sequence[int]) -> None:
        if row != (last := len(lengths) - 1):
            self._slab.copy(last, row)
            self._frames[row] = self._frames[last]


class Accelerator:
    """The sessions, and the one thread that uses them.

    A CUDA graph belongs to the thread that recorded it, and any other's call spoils a recording.
    """

    def __init__(
        self, graphs: Graphs, copier: Session, family: Seq2SeqFamily, placement: Placement
    ) -> None:
        self.graphs = graphs
        self.copier = copier
        self.family = family
        self.placement = placement
        self._thread = ThreadPoolExecutor(1, "asr-runtime-device")

    def do(self, work: Callable[..., Result], *arguments: object) -> Result:
        return self._thread.submit(work, *arguments).result()


class _Replay(NamedTuple):
    """A recorded step repeats its addresses, so each choice of slots has one of its own."""

    binding: Binding
    arrays: dict[str, DeviceArray]


class DeviceSlab:
    """Caches that stay on the device. Rows share one span, as beams do, or each have their own."""

    def __init__(self, accelerator: Accelerator, rows: int, *, spans: int) -> None:
        self.rows = rows
        self._accelerator = accelerator
        self._spans = spans
        family, graphs = accelerator.family, accelerator.graphs
        sizes = {"rows": rows, "spans": spans, "capacity": family.max_tokens}
        self._audio = self._zeros(graphs.decoder_init, "encoder_hidden_states")
        self.own, self.cross = (
            {name: self._zeros(graphs.decoder_step, f"past_{name}", **sizes) for name in names}
            for names in (graphs.self_caches, graphs.cross_caches)
        )
        self._bias = np.zeros((spans, family.max_frames), np.float32)
        self._replays: dict[tuple[int, int], _Replay] = {}

    def encode(self, span: int, window: Window) -> None:
        self._bias[span] = MASKED
        self._bias[span, : window.frames] = 0
        graphs, family = self._accelerator.graphs, self._accelerator.family
        states = self._audio.start((1, window.frames, family.width))
        presents = {f"present_{name}": cache.rows(span, 1) for name, cache in self.cross.items()}

        def run() -> None:
            # What an earlier span left past these frames is finite, and masked.
            inputs = family.whole_input(window)
            Binding(graphs.encoder).run({**inputs, "encoder_hidden_states": states})
            Binding(graphs.decoder_init).run({"encoder_hidden_states": self._audio, **presents})

        self._accelerator.do(run)

    def copy(self, source: int, slot: int) -> None:
        caches = [*self.own.values(), *(self.cross.values() if self._spans > 1 else ())]
        if self._spans > 1:
            self._bias[slot] = self._bias[source]

        def run() -> None:
            binding = Binding(self._accelerator.copier)
            for cache in caches:
                ends = {"source": cache.rows(source, 1), "copy": cache.rows(slot, 1)}
                binding.run({name: end.as_bytes() for name, end in ends.items()})

        self._accelerator.do(run)

    def step(self, slots: Sequence[int], tokens: Sequence[int], lengths: Sequence[int]) -> Step:
        """`slots` is one slot, or the first few in any order. Unused ones fill up the count."""
        return self._accelerator.do(self._step, slots, tokens, lengths)

    def _step(self, slots: Sequence[int], tokens: Sequence[int], lengths: Sequence[int]) -> Step:
        first, count = min(slots), usual_count(len(slots))
        binding, arrays = self._replays.get((first, count)) or self._prepare(first, count)
        order = [slot - first for slot in slots]
        for name, values in (("input_ids", tokens), ("positions", lengths)):
            column = np.zeros((count, 1), np.int64)
            column[order, 0] = values
            arrays[name].write(column)
        if not self._accelerator.family.window_sizes:
            arrays["frame_bias"].write(self._bias[first : first + count])
        binding.run()

        def logits() -> Floats:
            padded = self._accelerator.do(arrays["logits"].read)
            return padded[order, : self._accelerator.family.vocabulary_size]

        best = (arrays[name].read()[order] for name in ("best_tokens", "best_logprobs"))
        return Step(logits, arrays["alignment"].read()[order], Shortlist(*best))

    def _prepare(self, first: int, count: int) -> _Replay:
        session, spans = self._accelerator.graphs.decoder_step, min(count, self._spans)
        small = (n for n in (*session.inputs, *session.outputs) if "_self_" not in n)
        arrays = {
            name: self._zeros(session, name, rows=count, spans=spans, tokens=1)
            for name in small
            if "_cross_" not in name
        }
        binding = Binding(session, replay=next(_replay_numbers))
        binding.bind(arrays)
        for caches, rows in ((self.own, count), (self.cross, spans)):
            for name, cache in caches.items():
                names = (f"past_{name}", f"present_{name}")
                binding.bind(dict.fromkeys(names, cache.rows(first, rows)))
        self._replays[first, count] = _Replay(binding, arrays)
        return self._replays[first, count]

    def _zeros(self, session: Session, name: str, **sizes: int) -> DeviceArray:
        port = session.inputs.get(name) or session.outputs[name]
        return DeviceArray.zeros(port.shape(**sizes), port.dtype, self._accelerator.placement)


def usual_count(rows: int) -> int:
    """The next power of two. Each new shape costs a GPU up to a second, once."""
    return 1 << (rows - 1).bit_length()
