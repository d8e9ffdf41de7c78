"""What the adapters for our own graphs share: all but the self-attention cache."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from asr_runtime.engine.graphs import Graphs
from asr_runtime.engine.pool import CachePool, Slab, bytes_for
from asr_runtime.engine.protocol import Decoder, Step
from asr_runtime.engine.runtime import Binding
from asr_runtime.families.base import Family, Window
from asr_runtime.tensors import MASKED, Floats


class BundledEngine(ABC):
    aligns = True

    def __init__(self, graphs: Graphs, family: Family) -> None:
        self.graphs = graphs
        self.family = family
        self.pool = CachePool(self._layout)

    @contextmanager
    def start(self, window: Window, rows: int) -> Iterator[Decoder]:
        with self.pool.lease(rows) as slab:
            # No attention call may have more queries than frames, so masked frames make up.
            spare = max(rows - len(window.frame_bias), 0)
            bias = np.append(window.frame_bias, np.full(spare, MASKED, np.float32))
            yield self._decoder(slab, self._encode(window, bias, slab), len(bias))

    @abstractmethod
    def _decoder(self, slab: Slab, step: Binding, frames: int) -> Decoder: ...

    @abstractmethod
    def _self_cache_layout(self, rows: int) -> dict[str, int]: ...

    def _layout(self, rows: int) -> dict[str, int]:
        graphs, family = self.graphs, self.family
        ports = {
            **graphs.encoder.outputs,
            **graphs.decoder_init.outputs,
            **{name: graphs.decoder_step.outputs[name] for name in ("logits", "alignment")},
        }
        largest = {"frames": family.max_frames, "scored": max(rows, family.max_tokens)}
        sizes = {name: bytes_for(port.shape(**largest), port.dtype) for name, port in ports.items()}
        return sizes | self._self_cache_layout(rows)

    def _encode(self, window: Window, bias: Floats, slab: Slab) -> Binding:
        """Fill the cross-attention cache, and bind it to the step graph."""
        encoder, first, step = (Binding(session) for session in self.graphs)
        frames = len(window.frame_bias)
        audio = slab.view("encoder_hidden_states", (1, len(bias), self.family.width))
        audio[:, frames:] = 0
        encoder.bind({**window.inputs, "encoder_hidden_states": audio[:, :frames]})
        encoder.run()

        first.bind({"encoder_hidden_states": audio})
        step.bind({"frame_bias": bias})
        for cache in self.graphs.cross_caches:
            past, present = f"past_{cache}", f"present_{cache}"
            port = self.graphs.decoder_init.outputs[present]
            array = slab.view(present, port.shape(frames=len(bias)), port.dtype)
            first.bind({present: array})
            step.bind({past: array, present: array})
        first.run()
        return step


class StepRunner:
    """Runs `decoder_step`. Its small inputs and its outputs are bound anew only for a new shape."""

    def __init__(self, graphs: Graphs, slab: Slab, binding: Binding, frames: int) -> None:
        self._outputs = graphs.decoder_step.outputs
        self._slab = slab
        self._binding = binding
        self.frames = frames
        self._shape = (0, 0, 0)

    def run(
        self, tokens: Sequence[Sequence[int]], slots: Sequence[int], past: int, scored: int
    ) -> Step:
        """Row i of the tokens, and of the result, belongs to row slots[i] of the cache."""
        rows, count = len(tokens), len(tokens[0])
        if (rows, count, scored) != self._shape:
            self._bind(rows, count, scored)
        self._positions[:] = range(past, past + count)
        for slot, row in zip(slots, tokens, strict=True):
            self._tokens[slot] = row
        self._scored[:] = [
            slot * count + at for slot in slots for at in range(count - scored, count)
        ]
        self._binding.run()
        return self._step

    def _bind(self, rows: int, count: int, scored: int) -> None:
        self._shape = (rows, count, scored)
        self._tokens = np.empty((rows, count), np.int64)
        self._positions = np.empty((rows, count), np.int64)
        self._scored = np.empty(rows * scored, np.int64)
        sizes = {"scored": rows * scored, "frames": self.frames}
        results = {
            name: self._slab.view(name, self._outputs[name].shape(**sizes)) for name in Step._fields
        }
        self._step = Step(**results)
        inputs = {"input_ids": self._tokens, "positions": self._positions, "scored": self._scored}
        self._binding.bind(inputs | results)
