"""A conformer's further layers, for the `kernels` target."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from asr_runtime.engine.graph import operators, packing
from asr_runtime.engine.graph.conformer import ConformerLayers
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.kernels import KernelLayers
from asr_runtime.engine.graph.layers import Affine, bias_or_zeros
from asr_runtime.engine.graph.operators import Activation, Fusible
from asr_runtime.engine.graph.writer import Graph, Value
from asr_runtime.store.weights import Weights


@dataclass(frozen=True)
class Sliced(Value):
    """An image of up to 100 MB. The next layer reads it a slice of channels at a time instead."""

    slices: tuple[Value, ...]


class KernelConformer(KernelLayers, ConformerLayers):
    """Its images are [batch, time, bands, channels]."""

    def project_by_row(self, x: Value, layer: Affine) -> Value:
        """For an input with outliers, which magnify the weights' rounding."""
        return operators.linear(x, layer, bits=8)

    def relu(self, x: Value) -> Value:
        if isinstance(x, Sliced):
            return self._joined([*map(self.relu, x.slices)])
        return x.activated(Activation.RELU) if isinstance(x, Fusible) else super().relu(x)

    def gated_linear(self, x: Value, name: str) -> Value:
        weight, bias = self.affine(name)
        return self.project(x, Affine(weight.reshape(len(weight), -1), bias), gated=True)

    def conv_2d(self, x: Value, name: str, *, stride: int = 1, depthwise: bool = False) -> Value:
        weight, bias = layer = self.affine(name)
        if weight.shape[1] > 1:  # It is pointwise, and all later layers inherit its error.
            return operators.linear(x, Affine(weight[:, :, 0, 0], bias), bits=8)
        if not depthwise:  # The features, which come as an image with its one channel first.
            return self._in_slices(repeat(x.transpose(0, 2, 3, 1)), layer, stride)
        if isinstance(x, Sliced):
            return Value(self.graph, self._in_slices(x.slices, layer, stride).name)
        return self.convolve([(x, layer)], stride)[0]

    def flatten_channels(self, x: Value) -> Value:
        return x.transpose(0, 1, 3, 2).reshape(0, 0, -1)

    def depthwise_conv(self, x: Value, name: str, batch_norm: str, stride: int = 1) -> Value:
        weight, bias = self.with_batch_norm(name, batch_norm)
        layer = Affine(weight[..., None], bias)
        return self.convolve([(x, layer)], stride)[0]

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
        distances = Affine(table / np.float32(heads.scale), None)
        return self.self_attention(x, name, heads, lengths, None, distances)

    def convolve(self, parts: Iterable[tuple[Value, Affine]], stride: int) -> list[Value]:
        convolution = operators.depthwise_convolution
        return [convolution(x, self.lengths_of(x), layer, stride) for x, layer in parts]

    def _in_slices(self, inputs: Iterable[Value], layer: Affine, stride: int) -> Sliced:
        cuts = range(packing.STRIP, len(layer.weight), packing.STRIP)
        layers = map(Affine, np.split(layer.weight, cuts), np.split(bias_or_zeros(layer), cuts))
        return self._joined(self.convolve(zip(inputs, layers, strict=False), stride))

    def _joined(self, slices: list[Value]) -> Sliced:
        return Sliced(self.graph, self.graph.op("Concat", *slices, axis=-1).name, tuple(slices))


class KernelConformerForClips(KernelConformer):
    """It takes several clips end to end, and gives each the frames that it would have alone."""

    def __init__(self, graph: Graph, weights: Weights, precision: str) -> None:
        super().__init__(graph, weights, precision)
        self._lengths = self.indices("lengths", ["clips"])

    def lengths_of(self, x: Value) -> Value:
        return self._lengths

    def convolve(self, parts: Iterable[tuple[Value, Affine]], stride: int) -> list[Value]:
        convolved = super().convolve(parts, stride)
        if stride > 1:
            self._lengths = (self._lengths + (stride - 1)) / stride
        return convolved
