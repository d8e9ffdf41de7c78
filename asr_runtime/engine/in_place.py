"""The adapter for `cpu` graphs: each cache buffer is both a step's past and its present."""

from collections.abc import Sequence

import numpy as np

from asr_runtime.engine.bundled import BundledEngine, StepRunner
from asr_runtime.engine.pool import Slab, bytes_for
from asr_runtime.engine.protocol import Decoder, Step
from asr_runtime.engine.runtime import Binding
from asr_runtime.tensors import Array


class InPlaceEngine(BundledEngine):
    def _self_cache_shapes(self, rows: int) -> dict[str, tuple[int, ...]]:
        inputs = self.graphs.decoder_step.inputs
        return {
            cache: inputs[f"past_{cache}"].shape(rows=rows, capacity=self.family.max_tokens)
            for cache in self.graphs.self_caches
        }

    def _self_cache_layout(self, rows: int) -> dict[str, int]:
        return {cache: bytes_for(shape) for cache, shape in self._self_cache_shapes(rows).items()}

    def _decoder(self, slab: Slab, step: Binding, frames: int) -> Decoder:
        shapes = self._self_cache_shapes(slab.rows)
        caches = {cache: slab.view(cache, shape) for cache, shape in shapes.items()}
        return InPlaceDecoder(StepRunner(self.graphs, slab, step, frames), step, caches)


class InPlaceDecoder:
    def __init__(self, runner: StepRunner, binding: Binding, caches: dict[str, Array]) -> None:
        self._runner = runner
        self._binding = binding
        self._caches = caches  # Each [slots, heads, capacity, size].
        self._slots = [0]  # Where each row lies. Rows stay put, so reordering copies only forks.
        self._length = 0
        self._bind_rows(1)

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        if len(tokens[0]) > self._runner.frames:
            return self._advance_in_pieces(tokens[0], scored)
        step = self._runner.run(tokens, self._slots, self._length, scored)
        self._length += len(tokens[0])
        return step

    def reorder(self, parents: Sequence[int]) -> None:
        rows = len(parents)
        sources = [self._slots[parent] for parent in parents]
        free = [slot for slot in range(rows) if slot not in sources]
        slots: list[int] = []
        for source in sources:
            slots.append(free.pop() if source in slots or source >= rows else source)
            if slots[-1] != source:
                for cache in self._caches.values():
                    cache[slots[-1], :, : self._length] = cache[source, :, : self._length]
        if rows != len(self._slots):
            self._bind_rows(rows)
        self._slots = slots

    def rewind(self, length: int) -> None:
        self._length = length
        self.reorder([0])

    def _advance_in_pieces(self, tokens: Sequence[int], scored: int) -> Step:
        """GroupQueryAttention refuses more queries than the cache has frames."""
        pieces = []
        for start in range(0, len(tokens), self._runner.frames):
            piece = tokens[start : start + self._runner.frames]
            wanted = min(max(start + len(piece) - (len(tokens) - scored), 1), len(piece))
            pieces.append([np.array(part) for part in self.advance([piece], scored=wanted)])
        return Step(*(np.concatenate(parts)[-scored:] for parts in zip(*pieces, strict=True)))

    def _bind_rows(self, rows: int) -> None:
        for name, cache in self._caches.items():
            self._binding.bind(dict.fromkeys((f"past_{name}", f"present_{name}"), cache[:rows]))
