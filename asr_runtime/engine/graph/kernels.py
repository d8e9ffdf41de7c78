"""Layers in our own operators, for the `kernels` target. They are always int8."""

from __future__ import annotations

from dataclasses import dataclass

from asr_runtime.engine.graph import operators, packing
from asr_runtime.engine.graph.fused import FusedEncoder, round_up, stacked
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.layers import Affine, Layers, Rotation, bias_or_zeros, scaled
from asr_runtime.engine.graph.operators import Activation, Fusible
from asr_runtime.engine.graph.writer import Operand, Value
from asr_runtime.support.tensors import Floats


@dataclass(frozen=True)
class Normalised(Value):
    """A norm's result. A linear layer reads its source instead, and normalises that itself."""

    source: Value
    layer: Affine

    __hash__ = Value.__hash__

    def __add__(self, other: Operand) -> Value:
        return Value(self.graph, self.name) + other  # So that `other` may take on the addition.


class KernelLayers(Layers):
    bits = 7  # A decoder has 8: its few rows wait for memory, so the arithmetic costs it nothing.

    def normalise(self, x: Value, layer: Affine) -> Value:
        return Normalised(self.graph, Layers.normalise(self, x, layer).name, x, layer)

    def project(self, x: Value, layer: Affine, *, gated: bool = False) -> Value:
        if not isinstance(x, Normalised):
            return operators.linear(x, layer, gated=gated, bits=self.bits)
        gains, shift = x.layer
        # The norm's bias goes around the rounding, as a few of its channels would take most levels.
        if shift is not None:
            layer = layer._replace(bias=bias_or_zeros(layer) + layer.weight @ shift)
        return operators.linear(x.source, layer, gains, gated=gated, bits=self.bits)

    def project_by_position(self, x: Value, layer: Affine) -> Value:
        return self.project(x, layer)

    def project_by_row(self, x: Value, layer: Affine) -> Value:
        return self.project(x, layer)

    def gelu(self, x: Value) -> Value:
        return x.activated(Activation.GELU) if isinstance(x, Fusible) else super().gelu(x)

    def silu(self, x: Value) -> Value:
        return x.activated(Activation.SILU) if isinstance(x, Fusible) else super().silu(x)

    def self_attention(
        self,
        x: Value,
        name: str,
        heads: Heads,
        lengths: Value,
        key_biases: Value | None = None,
        distances: Affine | None = None,
        query_bias: Floats | None = None,
    ) -> Value:
        """`query_bias` is [heads, size]. The distances' weights come without the heads' scale."""
        size = round_up(heads.size, packing.STRIP)
        query, key, value, output = self.attention_weights(name, heads, size)
        bias = bias_or_zeros(query)
        if query_bias is not None:
            bias = bias + packing.padded(query_bias, size, -1).ravel()
        if distances:
            distances = distances._replace(weight=packing.padded(distances.weight, size, -1))
        query = scaled(Affine(query.weight, bias), heads.scale)
        parts = self.project(x, stacked(query, key, value))
        attended = operators.attention(parts, lengths, heads.count, size, key_biases, distances)
        return self.project(attended, output)

    def lengths_of(self, x: Value) -> Value:
        """Of its segments, of which it has only one."""
        return self.graph.op("Shape", x.source if isinstance(x, Normalised) else x, start=1, end=2)


class KernelEncoder(KernelLayers, FusedEncoder):
    def attention(
        self,
        x: Value,
        name: str,
        heads: Heads,
        *,
        rotation: Rotation | None = None,
        bias: Value | None = None,
    ) -> Value:
        if rotation:
            return super().attention(x, name, heads, rotation=rotation, bias=bias)
        return self.self_attention(x, name, heads, self.lengths_of(x), bias)
