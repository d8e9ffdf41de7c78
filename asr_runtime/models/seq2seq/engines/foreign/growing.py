"""The growing-cache contract, whose graphs take one token of one row a call."""

from collections.abc import Sequence

import numpy as np

from asr_runtime.engine.sessions.binding import Binding
from asr_runtime.engine.sessions.pool import Slab
from asr_runtime.models.seq2seq.engines.foreign.base import ForeignEngine, last_logits
from asr_runtime.models.seq2seq.engines.kv_cache import SwappingDecoder
from asr_runtime.models.seq2seq.protocol import Decoder, Step, advance_in_pieces
from asr_runtime.support.tensors import Array


class GrowingEngine(ForeignEngine):
    contract = "growing-cache"

    def read_contract(self) -> None:
        names = ("past_{part}_{kind}_{layer}", "present_{part}_{kind}_{layer}")
        self.own, self.cross = self.cache_forms(*names, ("self", "cross"))
        self.require(self.graphs.decoder_init, ["input_ids", "encoder_hidden_states"])
        self.require(self.graphs.decoder_step, ["input_ids", *self.own.names.values()])

    def layout(self, rows: int) -> dict[str, int]:
        own = self.own.layout(rows, self.family.max_tokens, SwappingDecoder.SIDES)
        return own | self.cross.layout(1, self.family.max_frames)

    def decoder(self, slab: Slab, audio: Array, mask: Array) -> Decoder:
        return GrowingDecoder(self, slab, audio[:1])


class GrowingDecoder(SwappingDecoder):
    def __init__(self, engine: GrowingEngine, slab: Slab, audio: Array) -> None:
        super().__init__(engine.own, slab)
        self._engine = engine
        cross = engine.cross.views(slab, 1, audio.shape[1])
        self._first, self._later = map(Binding, engine.graphs[1:])
        self._first.bind({"encoder_hidden_states": audio, **engine.cross.as_presents(cross)})
        self._heard = {"encoder_hidden_states": audio, **cross}

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        if len(tokens[0]) > 1:
            return advance_in_pieces(self.advance, tokens[0], scored, 1)
        past = self.length
        logits = self._engine.logits(self._slab, len(tokens), 1)
        by_row = {"input_ids": np.array(tokens), "logits": logits, **self.extend(1)}
        for row in range(len(tokens)):
            arrays = {name: array[row : row + 1] for name, array in by_row.items()}
            (self._later if past else self._first).run(
                {**arrays, "cache_position": np.array([past])}
            )
        if not past:  # Only now are the caches filled, and a GPU copies them as they are bound.
            self._later.bind(self._heard)
        return Step(last_logits(logits, 1))
