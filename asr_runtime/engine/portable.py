"""The adapter for `portable` graphs."""

from collections.abc import Sequence

from asr_runtime.engine.bundled import BundledEngine, StepRunner
from asr_runtime.engine.pool import Slab
from asr_runtime.engine.protocol import Decoder, Step
from asr_runtime.engine.runtime import Binding
from asr_runtime.engine.swapping import SwappingCache, swapping_layout


class PortableEngine(BundledEngine):
    def _self_cache_layout(self, rows: int) -> dict[str, int]:
        return swapping_layout(self.graphs, rows, self.family.max_tokens)

    def _decoder(self, slab: Slab, step: Binding, frames: int) -> Decoder:
        runner = StepRunner(self.graphs, slab, step, frames)
        return PortableDecoder(runner, step, SwappingCache(self.graphs, slab))


class PortableDecoder:
    def __init__(self, runner: StepRunner, binding: Binding, cache: SwappingCache) -> None:
        self._runner = runner
        self._binding = binding
        self._cache = cache

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        past = self._cache.length
        self._binding.bind(self._cache.extend(len(tokens[0])))
        return self._runner.run(tokens, range(len(tokens)), past, scored)

    def reorder(self, parents: Sequence[int]) -> None:
        self._cache.select(parents, self._cache.length)

    def rewind(self, length: int) -> None:
        self._cache.select([0], length)
