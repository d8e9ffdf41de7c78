"""The self-attention that the `cpu` and `cuda` targets share."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from asr_runtime.engine.graph.fused import group_query_attention, round_up, stacked
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.layers import Rotation
from asr_runtime.engine.graph.writer import Operand, Shape, Value
from asr_runtime.models.seq2seq.targets.base import DecoderLayers

SELF_HEAD_MULTIPLE = 16  # GroupQueryAttention rotates only heads of such a size.


class FusedLayers(DecoderLayers, ABC):
    """Its self-attention cache is written in place."""

    guards_norms = False

    def cached_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        size = round_up(heads.size, SELF_HEAD_MULTIPLE)
        weights = self.attention_weights(name, heads, size)
        packed = self.for_product(
            self.project(x, stacked(weights.query, weights.key, weights.value))
        )
        caches = [f"{kind}_self_{layer}" for kind in ("key", "value")]
        shape: Shape = ["rows", heads.count, "capacity", size]
        pasts = (self.graph.input(f"past_{cache}", self.product_type, shape) for cache in caches)
        inputs: list[Operand] = [packed, None, None, *pasts, self.last_positions, self.most_tokens]
        rotary = {}
        if heads.rotary_size:
            inputs += self._rotation
            rotary = {"do_rotary": 1, "rotary_interleaved": 1}
        attended, *presents = group_query_attention(self.graph, heads, inputs, **rotary)
        for cache, present in zip(caches, presents, strict=True):
            self.graph.output(f"present_{cache}", present, self.product_type, shape)
        return self.project(self.from_product(attended), weights.output)

    @cached_property
    def last_positions(self) -> Value:
        return self.positions.take(-1, axis=1).cast(np.int32)

    @cached_property
    @abstractmethod
    def most_tokens(self) -> Value:
        """No row is longer than this, with its new tokens."""

    @cached_property
    def _rotation(self) -> Rotation:
        heads = self.dims.decoder_heads
        frequencies = heads.frequencies(round_up(heads.size, SELF_HEAD_MULTIPLE))
        angles = np.outer(np.arange(self.dims.max_tokens), frequencies)
        tables = (wave(angles).astype(self.product_type) for wave in (np.cos, np.sin))
        return Rotation(*map(self.graph.constant, tables))
