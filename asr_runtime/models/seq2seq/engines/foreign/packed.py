"""Echogarden's contract: one tensor holds every layer's keys and values, with room for the new."""

from collections.abc import Sequence

import numpy as np

from asr_runtime.engine.sessions.binding import Binding
from asr_runtime.engine.sessions.pool import Slab, bytes_for
from asr_runtime.models.seq2seq.engines.foreign.base import ForeignEngine, last_logits
from asr_runtime.models.seq2seq.protocol import Decoder, Step, advance_in_pieces
from asr_runtime.support.tensors import Array, Floats

CACHES = ("kv_cache", "output_kv_cache")
SCORES = "cross_attention_qks"


class PackedEngine(ForeignEngine):
    contract = "packed-cache"

    def read_contract(self) -> None:
        decoder, family = self.graphs.decoder_step, self.family
        self.require(decoder, ["tokens", "offset", *CACHES])
        self.require_shape(decoder, "audio_features", [None, family.max_frames, family.width])
        self.require_shape(decoder, "kv_cache", [None, None, None, family.width])
        slots = decoder.inputs["kv_cache"].dims[0]  # Turbo's has more than it uses.
        self.slots = slots if isinstance(slots, int) else 2 * family.decoder_layers
        self.aligns = SCORES in decoder.outputs

    def layout(self, rows: int) -> dict[str, int]:
        shape = (self.slots, rows, self.family.max_tokens, self.family.width)
        return dict.fromkeys(CACHES, bytes_for(shape))

    def decoder(self, slab: Slab, audio: Array, mask: Array) -> Decoder:
        return PackedDecoder(self, slab, audio)


class PackedDecoder:
    """Every step copies the cache to make room, so reordering only notes what to copy."""

    def __init__(self, engine: PackedEngine, slab: Slab, audio: Array) -> None:
        self._engine = engine
        self._slab = slab
        self._audio = audio
        self._binding = Binding(engine.graphs.decoder_step)
        self._written = self._view("output_kv_cache", 1, 0)
        self._parents = [0]
        self._length = 0

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        past, rows, count = self._length, len(tokens), len(tokens[0])
        if past and count > 1:
            return advance_in_pieces(self.advance, tokens[0], scored, 1)
        given, written = (self._view(name, rows, past + count) for name in CACHES)
        for row, parent in enumerate(self._parents):
            given[:, row, :past] = self._written[:, parent, :past]
        given[:, :, past:] = 0
        self._audio[1:rows] = self._audio[0]
        family, logits = self._engine.family, self._engine.logits(self._slab, rows, count)
        shape = (family.decoder_layers, rows, family.decoder_heads.count, count, family.max_frames)
        scores = np.empty(shape, np.float32)
        self._binding.run(
            {
                "tokens": np.array(tokens),
                "offset": np.array(past),
                "audio_features": self._audio[:rows],
                "kv_cache": given,
                "output_kv_cache": written,
                "logits": logits,
                SCORES: scores,
            }
        )
        self._written, self._parents, self._length = written, list(range(rows)), past + count
        alignment = self._alignment(scores[..., -scored:, :]) if self._engine.aligns else None
        return Step(last_logits(logits, scored), alignment)

    def reorder(self, parents: Sequence[int]) -> None:
        self._parents = [self._parents[parent] for parent in parents]

    def rewind(self, length: int) -> None:
        self._parents, self._length = self._parents[:1], length

    def _view(self, name: str, rows: int, length: int) -> Array:
        return self._slab.view(name, (self._engine.slots, rows, length, self._engine.family.width))

    def _alignment(self, scores: Floats) -> Floats:
        heads = self._engine.family.alignment_heads
        chosen = np.array([scores[layer, :, head] for layer, head in heads])
        shares = np.exp(chosen - chosen.max(axis=-1, keepdims=True))
        mean: Floats = (shares / shares.sum(axis=-1, keepdims=True)).mean(axis=0)
        return mean.reshape(-1, scores.shape[-1])
