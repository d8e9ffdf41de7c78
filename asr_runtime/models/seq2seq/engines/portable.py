"""The engine for `portable` graphs."""

from collections.abc import Sequence
from functools import cached_property

from asr_runtime.engine.sessions.pool import Slab
from asr_runtime.models.seq2seq.engines.base import BaseEngine, StepRunner
from asr_runtime.models.seq2seq.engines.kv_cache import CacheForm, SwappingDecoder
from asr_runtime.models.seq2seq.protocol import Decoder, Step


class PortableEngine(BaseEngine):
    @cached_property
    def _form(self) -> CacheForm:
        names = {f"past_{cache}": f"present_{cache}" for cache in self.graphs.self_caches}
        dtype = self.graphs.decoder_step.inputs["past_key_self_0"].dtype
        return CacheForm(names, self.family.decoder_heads, dtype)

    def _self_cache_layout(self, rows: int) -> dict[str, int]:
        return self._form.layout(rows, self.family.max_tokens, SwappingDecoder.SIDES)

    def _decoder(self, slab: Slab, runner: StepRunner) -> Decoder:
        return PortableDecoder(runner, self._form, slab)


class PortableDecoder(SwappingDecoder):
    def __init__(self, runner: StepRunner, form: CacheForm, slab: Slab) -> None:
        super().__init__(form, slab)
        self._runner = runner

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        lengths = [self.length] * len(tokens)
        self._runner.binding.bind(self.extend(len(tokens[0])))
        return self._runner.run(tokens, range(len(tokens)), lengths, scored)
