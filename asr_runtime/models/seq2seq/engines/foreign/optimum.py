"""Optimum's contract, split or merged, which onnx-community's and Moonshine's own graphs follow."""

from collections.abc import Sequence

import numpy as np

from asr_runtime.engine.sessions.binding import Binding
from asr_runtime.engine.sessions.pool import Slab
from asr_runtime.errors import ModelError
from asr_runtime.models.seq2seq.engines.foreign.base import ForeignEngine, last_logits
from asr_runtime.models.seq2seq.engines.kv_cache import SwappingDecoder
from asr_runtime.models.seq2seq.protocol import Decoder, Step, advance_in_pieces
from asr_runtime.support.tensors import Array


class OptimumEngine(ForeignEngine):
    contract = "Optimum"

    def read_contract(self) -> None:
        first, later = self.graphs[1:]
        if first is later and "use_cache_branch" not in first.inputs:
            raise ModelError(f"{first.name} cannot begin a text; it needs decoder_model.onnx too")
        names = ("past_key_values.{layer}.{kind}.{part}", "present.{layer}.{kind}.{part}")
        self.own, self.cross = self.cache_forms(*names, ("decoder", "encoder"))
        self.require(first, ["input_ids", "encoder_hidden_states"])
        self.require(later, ["input_ids", *self.own.names.values()])
        self.aligns = all("cross_attentions.0" in graph.outputs for graph in (first, later))

    def layout(self, rows: int) -> dict[str, int]:
        own = self.own.layout(rows, self.family.max_tokens, SwappingDecoder.SIDES)
        return own | self.cross.layout(rows, self.family.max_frames)

    def decoder(self, slab: Slab, audio: Array, mask: Array) -> Decoder:
        return OptimumDecoder(self, slab, audio, mask)


class OptimumDecoder(SwappingDecoder):
    def __init__(self, engine: OptimumEngine, slab: Slab, audio: Array, mask: Array) -> None:
        super().__init__(engine.own, slab)
        self._engine = engine
        self._frames = audio.shape[1]
        self._mask = mask
        cross = engine.cross.views(slab, slab.rows, self._frames)
        self._heard = {"encoder_hidden_states": audio, **cross}
        self._filled_rows, self._bound_rows = 1, 0
        # A merged graph's later calls return empty cross-attention caches, so they get no buffers.
        self._first, self._later = map(Binding, engine.graphs[1:])
        self._first.bind(engine.cross.views(slab, 1, 0))
        self._first.bind(engine.cross.as_presents({name: c[:1] for name, c in cross.items()}))
        self._first.bind({"encoder_hidden_states": audio[:1], "encoder_attention_mask": mask})

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        past, rows, count = self.length, len(tokens), len(tokens[0])
        if past and count > 1:
            return advance_in_pieces(self.advance, tokens[0], scored, 1)
        if past and rows != self._bound_rows:
            self._bind_audio(rows)
        logits = self._engine.logits(self._slab, rows, count)
        attention = self._attention(rows, count)
        (self._later if past else self._first).run(
            {
                "input_ids": np.array(tokens),
                "cache_position": np.arange(past, past + count),
                "use_cache_branch": np.array([past > 0]),
                "logits": logits,
                **{f"cross_attentions.{layer}": shares for layer, shares in attention.items()},
                **self.extend(count),
            }
        )
        if not attention:
            return Step(last_logits(logits, scored))
        heads = self._engine.family.alignment_heads
        chosen = [attention[layer][:, head, -scored:] for layer, head in heads]
        alignment = np.mean(chosen, axis=0, dtype=np.float32).reshape(-1, self._frames)
        return Step(last_logits(logits, scored), alignment)

    def _bind_audio(self, rows: int) -> None:
        """These graphs want a copy of the audio for each row."""
        for array in self._heard.values():
            array[self._filled_rows : rows] = array[0]
        self._filled_rows, self._bound_rows = max(self._filled_rows, rows), rows
        self._later.bind({name: array[:rows] for name, array in self._heard.items()})
        self._later.bind({"encoder_attention_mask": self._mask.repeat(rows, axis=0)})

    def _attention(self, rows: int, count: int) -> dict[int, Array]:
        if not self._engine.aligns:
            return {}
        family = self._engine.family
        shape = (rows, family.decoder_heads.count, count, self._frames)
        dtype = self._engine.graphs.decoder_step.outputs["cross_attentions.0"].dtype
        return {layer: np.empty(shape, dtype) for layer in dict(family.alignment_heads)}
