"""The engine for `static` graphs. The host does all that a fixed-shape accelerator cannot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from asr_runtime.engine.sessions.binding import Binding
from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.pool import CachePool, Slab, bytes_for
from asr_runtime.engine.sessions.session import Session
from asr_runtime.errors import DamagedFile, reason
from asr_runtime.models.seq2seq.engines.graphs import Graphs
from asr_runtime.models.seq2seq.engines.kv_cache import SlotDecoder, copy_row
from asr_runtime.models.seq2seq.family import Seq2SeqFamily, Window
from asr_runtime.models.seq2seq.protocol import Decoder, Step, advance_in_pieces
from asr_runtime.support.tensors import MASKED, Array, Floats

FEWEST_PREFILLED = 8  # A prefill always costs its full length; a few tokens go faster as steps.


class StaticEngine:
    aligns = True
    folds = False

    def __init__(self, folder: Path, family: Seq2SeqFamily, placement: Placement) -> None:
        self.family = family
        self.graphs = Graphs.load(folder, placement)
        self.prefill = Session(folder / "decoder_prefill.onnx", placement)
        self.tables = _read_tables(folder / "host.safetensors")
        self.projection = self.tables.pop("projection", self.tables["token_embedding"])
        self.pool = CachePool(self._allocate)

    @contextmanager
    def start(self, window: Window, rows: int) -> Iterator[Decoder]:
        family, frames = self.family, window.frames
        with self.pool.lease(rows) as slab:
            caches = self.graphs.encode(family.whole_input(window), frames, family.max_frames, slab)
            heard = {f"past_{name}": cache for name, cache in caches.items()}
            heard["frame_bias"] = _mask(frames, family.max_frames)
            yield StaticDecoder(self, slab, heard, frames)

    def _allocate(self, rows: int) -> Slab:
        first, step = self.graphs.decoder_init, self.graphs.decoder_step
        # The step's outputs fit in the prefill's buffers.
        ports = {**first.inputs, **first.outputs, **self.prefill.outputs}
        sizes = {name: bytes_for(port.shape(), port.dtype) for name, port in ports.items()}
        for cache in self.graphs.self_caches:
            port = step.inputs[f"past_{cache}"]
            sizes[cache] = rows * bytes_for(port.shape(), port.dtype)
        return Slab(rows, sizes)


class StaticDecoder(SlotDecoder):
    def __init__(
        self, engine: StaticEngine, slab: Slab, heard: dict[str, Array], frames: int
    ) -> None:
        super().__init__()
        self._engine = engine
        self._frames = frames
        self._caches: dict[str, Array] = {}  # Each [slots, heads, capacity, size].
        for name in engine.graphs.self_caches:
            port = engine.graphs.decoder_step.inputs[f"past_{name}"]
            self._caches[name] = slab.view(name, (slab.rows, *port.shape()[1:]), port.dtype)
        self._step, self._prefill = (
            _Call(session, slab, heard) for session in (engine.graphs.decoder_step, engine.prefill)
        )

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        count = len(tokens[0])
        most = self._prefill.count if count >= FEWEST_PREFILLED and not self._length else 1
        if count > most:
            return advance_in_pieces(self.advance, tokens[0], scored, most)
        call = self._prefill if count > 1 else self._step
        results = [self._run(call, *pair, scored) for pair in zip(tokens, self._slots, strict=True)]
        self._length += count
        hidden, alignment = map(np.concatenate, zip(*results, strict=True))
        return Step(lambda: hidden @ self._engine.projection.T, alignment[:, : self._frames])

    def _copy(self, source: int, slot: int) -> None:
        copy_row(self._caches, source, slot, self._length)

    def _run(
        self, call: _Call, tokens: Sequence[int], slot: int, scored: int
    ) -> tuple[Floats, Floats]:
        start, count = self._length, len(tokens)
        inputs = {f"past_{name}": cache[slot : slot + 1] for name, cache in self._caches.items()}
        inputs["token_mask"] = _mask(start, self._engine.family.max_tokens + 1)
        inputs["token_mask"][:, -1] = 0  # The new token's own key follows the cache.
        for name, table in self._engine.tables.items():
            rows = table[list(tokens) if name == "token_embedding" else slice(start, start + count)]
            inputs[name] = np.pad(rows, ((0, call.count - count), (0, 0)))[None]
        call.binding.run(inputs)
        for name, cache in self._caches.items():
            cache[slot, :, start : start + count] = call.outputs[f"new_{name}"][0, :, :count]
        last = slice(count - scored, count)
        return call.outputs["hidden_states"][0, last].copy(), call.outputs["alignment"][last].copy()


class _Call:
    """One of the two decoder graphs, bound to the audio and to its outputs."""

    def __init__(self, session: Session, slab: Slab, heard: dict[str, Array]) -> None:
        self.outputs = {n: slab.view(n, p.shape(), p.dtype) for n, p in session.outputs.items()}
        self.count = len(self.outputs["alignment"])
        self.binding = Binding(session)
        self.binding.bind(heard | self.outputs)


def _mask(shown: int, length: int) -> Floats:
    return np.where(np.arange(length)[None] < shown, 0, MASKED).astype(np.float32)


def _read_tables(path: Path) -> dict[str, Floats]:
    try:
        return {name: np.asarray(table, np.float32) for name, table in load_file(path).items()}
    except (SafetensorError, OSError) as error:
        raise DamagedFile.at(path, reason(error)) from error
