"""The `portable` target: standard operators, and a cache that grows by concatenation."""

from functools import cached_property

from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.layers import Affine, Rotation
from asr_runtime.engine.graph.writer import Shape, Value
from asr_runtime.models.seq2seq.targets.base import DecoderLayers
from asr_runtime.support.tensors import MASKED


class PortableLayers(DecoderLayers):
    def cached_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        weights = self.attention_weights(name, heads, heads.size)
        query, key, value = self.queries_keys_values(x, weights, heads)
        if heads.rotary_size:
            query, key = self._rotated(query, heads), self._rotated(key, heads)
        key = self._append(f"key_self_{layer}", key, heads)
        value = self._append(f"value_self_{layer}", value, heads)
        attended, _ = self.attend(query, key, value, heads, self._mask)
        return self.project(attended, weights.output)

    def cross_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        weights = self.attention_weights(name, heads, heads.size)
        query = self.by_span(self.project(x, weights.query))
        key, value = self.cross_cache(heads, layer, 1)
        attended, shares = self.attend(
            self.split_heads(query, heads), key, value, heads, self.frame_bias
        )
        self.keep_alignment(shares, layer)
        return self.by_row(self.project(attended, weights.output))

    def project(self, x: Value, layer: Affine) -> Value:
        return self.project_by_row(x, layer)

    def _rotated(self, x: Value, heads: Heads) -> Value:
        return self.rotate(x, heads, self._rotation)

    def _append(self, cache: str, new: Value, heads: Heads) -> Value:
        def shape(length: str) -> Shape:
            return ["rows", heads.count, length, heads.size]

        past = self.graph.input(f"past_{cache}", self.product_type, shape("past"))
        present = self.graph.op("Concat", past, self.for_product(new), axis=2)
        return self.graph.output(f"present_{cache}", present, self.product_type, shape("total"))

    @cached_property
    def _mask(self) -> Value:
        positions = self.positions.take(0)
        keys = self.graph.op("Range", 0, positions.take(-1) + 1, 1)
        return self.graph.op("Greater", keys, positions.unsqueeze(1)).cast(self.float_type) * MASKED

    @cached_property
    def _rotation(self) -> Rotation:
        return self.rotation_at(self.positions.take(0), self.dims.decoder_heads)
