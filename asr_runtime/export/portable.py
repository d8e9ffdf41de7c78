"""The `portable` target: standard operators, and a cache that grows by concatenation."""

from __future__ import annotations

from functools import cached_property

from asr_runtime.export.decoder_layers import DecoderLayers
from asr_runtime.export.graph import Shape, Value
from asr_runtime.export.layers import Affine, Rotation
from asr_runtime.families.base import Heads
from asr_runtime.tensors import MASKED


class PortableDecoder(DecoderLayers):
    def cached_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        weights = self.attention_weights(name, heads, heads.size)
        query, key, value = self.queries_keys_values(x, weights, heads)
        if heads.rotary_size:
            query, key = (self.rotate(part, heads, self._rotation) for part in (query, key))
        key, value = (
            self._append(f"{kind}_self_{layer}", new, heads)
            for kind, new in (("key", key), ("value", value))
        )
        attended, _ = self.attend(query, key, value, heads, self._causal_mask)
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
        """Tokens differ widely in size, so each is brought to one range before it is rounded."""
        if not self.quantized:
            return super().project(x, layer)
        peaks = self.graph.op("ReduceMax", self.graph.op("Abs", x), [-1]) + 1e-12
        product = super().project(x / peaks, Affine(layer.weight, None)) * peaks
        return product if layer.bias is None else product + layer.bias

    def _append(self, cache: str, new: Value, heads: Heads) -> Value:
        def shape(length: str) -> Shape:
            return ["rows", heads.count, length, heads.size]

        past = self.graph.input(f"past_{cache}", self.product_type, shape("past"))
        present = self.graph.op("Concat", past, self.for_product(new), axis=2)
        return self.graph.output(f"present_{cache}", present, self.product_type, shape("total"))

    @cached_property
    def _causal_mask(self) -> Value:
        positions = self.positions.take(0)
        keys = self.graph.op("Range", 0, positions.take(-1) + 1, 1)
        return self.graph.op("Greater", keys, positions.unsqueeze(1)).cast(self.float_type) * MASKED

    @cached_property
    def _rotation(self) -> Rotation:
        return self.rotation_at(self.positions.take(0), self.family.decoder_heads)
