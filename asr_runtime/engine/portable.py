"""The adapter for `portable` graphs."""

from collections.abc import Sequence

from asr_runtime.engine.bundled import BundledEngine, StepRunner
from asr_runtime.engine.pool import Slab
from asr_runtime.engine.protocol import Decoder, Step
from asr_runtime.engine.swapping import SwappingCache, swapping_layout


class PortableEngine(BundledEngine):
    def _self_cache_layout(self, rows: int) -> dict[str, int]:
        return swapping_layout(self.graphs, rows, self.family.max_tokens)

    def _decoder(self, slab: Slab, runner: StepRunner) -> Decoder:
        return PortableDecoder(runner, SwappingCache(self.graphs, slab))


class PortableDecoder:
    def __init__(self, runner: StepRunner, cache: SwappingCache) -> None:
        self._runner = runner
        self._cache = cache

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        lengths = [self._cache.length] * len(tokens)
        self._runner.binding.bind(self._cache.extend(len(tokens[0])))
        return self._runner.run(tokens, range(len(tokens)), lengths, scored)

    def reorder(self, parents: Sequence[int]) -> None:
        self._cache.select(parents, self._cache.length)

    def rewind(self, length: int) -> None:
        self._cache.select([0], length)
