"""What the engines for our own graphs share: all but the self-attention cache."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from asr_runtime.engine.sessions.binding import Binding
from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.pool import CachePool, Slab, bytes_for
from asr_runtime.models.seq2seq.engines.graphs import Graphs
from asr_runtime.models.seq2seq.family import Seq2SeqFamily, Window
from asr_runtime.models.seq2seq.protocol import Decoder, Step
from asr_runtime.support.tensors import MASKED, Array, Floats

RESULTS = ("logits", "alignment")


class BaseEngine(ABC):
    aligns = True
    folds = True

    def __init__(self, folder: Path, family: Seq2SeqFamily, placement: Placement) -> None:
        self.graphs = Graphs.load(folder, placement)
        self.family = family
        self.pool = CachePool(self._allocate)

    @contextmanager
    def start(self, window: Window, rows: int) -> Iterator[Decoder]:
        with self.pool.lease(rows) as slab:
            # No attention call may have more queries than frames, so masked frames make up.
            spare = max(rows - window.frames, 0)
            bias = np.append(window.frame_bias, np.full(spare, MASKED, np.float32))
            runner = StepRunner(self.graphs, slab)
            caches = self.graphs.encode(window.inputs, window.frames, len(bias), slab)
            runner.listen_to(caches, [bias])
            yield self._decoder(slab, runner)

    @abstractmethod
    def _decoder(self, slab: Slab, runner: StepRunner) -> Decoder: ...

    @abstractmethod
    def _self_cache_layout(self, rows: int) -> dict[str, int]: ...

    def _allocate(self, rows: int) -> Slab:
        return Slab(rows, self._layout(rows))

    def _layout(self, rows: int) -> dict[str, int]:
        graphs, family = self.graphs, self.family
        ports = {
            **graphs.encoder.outputs,
            **graphs.decoder_init.outputs,
            **{name: graphs.decoder_step.outputs[name] for name in RESULTS},
        }
        largest = {"frames": family.max_frames, "scored": max(rows, family.max_tokens)}
        sizes = {name: bytes_for(port.shape(**largest), port.dtype) for name, port in ports.items()}
        return sizes | self._self_cache_layout(rows)


class StepRunner:
    """Runs `decoder_step`. Its small inputs and its outputs are bound anew only for a new shape."""

    def __init__(self, graphs: Graphs, slab: Slab) -> None:
        self.binding = Binding(graphs.decoder_step)
        self.frames = 0
        self._outputs = graphs.decoder_step.outputs
        self._slab = slab
        self._shape = (0, 0, 0)

    def listen_to(self, caches: Mapping[str, Array], biases: Sequence[Floats]) -> None:
        """Bind the cross-attention caches of one span that all rows share, or of one for each."""
        counts = np.array([len(bias) for bias in biases], np.int32)
        self.frames, self._shape = int(counts.max()), (0, 0, 0)
        padded = np.zeros((len(biases), self.frames), np.float32)
        for row, bias in zip(padded, biases, strict=True):
            row[: len(bias)] = bias
        self.binding.bind({"frame_bias": padded, "last_frames": counts - 1})
        self.bind_in_place(caches)

    def bind_in_place(self, caches: Mapping[str, Array]) -> None:
        for name, cache in caches.items():
            self.binding.bind({f"past_{name}": cache, f"present_{name}": cache})

    def run(
        self,
        tokens: Sequence[Sequence[int]],
        slots: Sequence[int],
        lengths: Sequence[int],
        scored: int,
    ) -> Step:
        """Row i of the arguments, and of the result, belongs to row slots[i] of the cache."""
        rows, count = len(tokens), len(tokens[0])
        if (rows, count, scored) != self._shape:
            self._bind(rows, count, scored)
        for slot, row, length in zip(slots, tokens, lengths, strict=True):
            self._tokens[slot] = row
            self._positions[slot] = range(length, length + count)
        self._scored[:] = [
            slot * count + at for slot in slots for at in range(count - scored, count)
        ]
        self.binding.run(self._inputs if self.binding.session.copies_inputs else {})
        return self._step

    def _bind(self, rows: int, count: int, scored: int) -> None:
        self._shape = (rows, count, scored)
        self._tokens = np.empty((rows, count), np.int64)
        self._positions = np.empty((rows, count), np.int64)
        self._scored = np.empty(rows * scored, np.int64)
        sizes = {"scored": rows * scored, "frames": self.frames}
        results = {
            name: self._slab.view(name, self._outputs[name].shape(**sizes)) for name in RESULTS
        }
        self._step = Step(results["logits"], results["alignment"])
        self._inputs = {
            "input_ids": self._tokens,
            "positions": self._positions,
            "scored": self._scored,
        }
        self.binding.bind(self._inputs | results)
