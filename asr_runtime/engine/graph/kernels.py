"""Layers in our own operators, for the `kernels` target. They are always int8."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from asr_runtime.engine.graph import operators, packing
from asr_runtime.engine.graph.conformer import ConformerLayers
from asr_runtime.engine.graph.fused import FusedEncoder, round_up, stacked
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.layers import Affine, Layers, Rotation, bias_or_zeros, scaled
from asr_runtime.engine.graph.operators import Activation, Fusible
from asr_runtime.engine.graph.writer import Graph, Operand, Value
from asr_runtime.store.weights import Weights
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
        if (
            shift is not None
        ):  # It goes around the rounding, as a few channels would take most levels.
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


class KernelConformer(KernelLayers, ConformerLayers):
    """Its images are [batch, time, bands, channels]."""

    def project_by_row(self, x: Value, layer: Affine) -> Value:
        """For an input with outliers, which magnify the weights' rounding."""
        return operators.linear(x, layer, bits=8)

    def relu(self, x: Value) -> Value:
        return x.activated(Activation.RELU) if isinstance(x, Fusible) else super().relu(x)

    def gated_linear(self, x: Value, name: str) -> Value:
        weight, bias = self.affine(name)
        return self.project(x, Affine(weight.reshape(len(weight), -1), bias), gated=True)

    def conv_2d(self, x: Value, name: str, *, stride: int = 1, depthwise: bool = False) -> Value:
        weight, bias = layer = self.affine(name)
        if weight.shape[1] > 1:  # It is pointwise, and all later layers inherit its error.
            return operators.linear(x, Affine(weight[:, :, 0, 0], bias), bits=8)
        if not depthwise:  # The features, which come as an image with its one channel first.
            x = x.transpose(0, 2, 3, 1)
        return self.convolve(x, layer, stride)

    def flatten_channels(self, x: Value) -> Value:
        return x.transpose(0, 1, 3, 2).reshape(0, 0, -1)

    def depthwise_conv(self, x: Value, name: str, batch_norm: str, stride: int = 1) -> Value:
        weight, bias = self.with_batch_norm(name, batch_norm)
        layer = Affine(weight[..., None], bias)
        return self.convolve(x, layer, stride)

    def relative_attention(self, x: Value, name: str, heads: Heads, most_frames: int) -> Value:
        for_content, for_position = (self.weights[f"{name}.bias_{n}"] for n in "uv")
        table = self._projected_distances(name, heads, most_frames)
        # A query's second bias scores each distance alike for all queries.
        biases = np.einsum("hds,hs->hd", table, for_position - for_content)
        distances = Affine(table / np.float32(heads.scale), biases)
        return self.self_attention(x, name, heads, self.lengths_of(x), None, distances, for_content)

    def block_attention(self, x: Value, name: str, heads: Heads, block: int) -> Value:
        op, frames = self.graph.op, self.lengths_of(x)
        lengths = op("Min", frames - op("Range", 0, frames.take(0), block), block)
        table = self._learnt_distances(name, heads, block).repeat(heads.count, axis=0)
        distances = Affine(table / np.float32(heads.scale), np.zeros(table.shape[:2], np.float32))
        return self.self_attention(x, name, heads, lengths, None, distances)

    def convolve(self, x: Value, layer: Affine, stride: int) -> Value:
        return operators.depthwise_convolution(x, self.lengths_of(x), layer, stride)


class KernelConformerForClips(KernelConformer):
    """It takes several clips end to end, and gives each the frames that it would have alone."""

    def __init__(self, graph: Graph, weights: Weights, precision: str) -> None:
        super().__init__(graph, weights, precision)
        self._lengths = self.indices("lengths", ["clips"])

    def lengths_of(self, x: Value) -> Value:
        return self._lengths

    def convolve(self, x: Value, layer: Affine, stride: int) -> Value:
        convolved = super().convolve(x, layer, stride)
        if stride > 1:
            self._lengths = (self._lengths + (stride - 1)) / stride
        return convolved
