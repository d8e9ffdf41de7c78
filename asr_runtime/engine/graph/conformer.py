"""The further layer functions that a conformer needs (Gulati et al., 2020)."""

from functools import lru_cache

import numpy as np

from asr_runtime.engine.graph import quantize
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.layers import NORM_EPSILON, Affine, Layers, bias_or_zeros, scaled
from asr_runtime.engine.graph.writer import FUSED_DOMAIN, Graph, Value
from asr_runtime.store.weights import Weights
from asr_runtime.support.tensors import MASKED, Floats

POSITION_BASE = 10_000.0
TO_THE_END = 2**31 - 1  # Of a slice.


class ConformerLayers(Layers):
    def __init__(self, graph: Graph, weights: Weights, precision: str) -> None:
        super().__init__(graph, weights, precision)
        self._unshifted: dict[Value, tuple[Value, Floats]] = {}  # A norm's result, and its bias.

    def normalise(self, x: Value, layer: Affine) -> Value:
        result = super().normalise(x, layer)
        if self.quantized and layer.bias is not None:
            self._unshifted[result] = super().normalise(x, layer._replace(bias=None)), layer.bias
        return result

    def project(self, x: Value, layer: Affine) -> Value:
        """A norm's bias goes around the rounding: a few of its channels would take most levels."""
        if x in self._unshifted:
            x, shift = self._unshifted[x]
            layer = layer._replace(bias=bias_or_zeros(layer) + layer.weight @ shift)
        return super().project(x, layer)

    def relu(self, x: Value) -> Value:
        return self.graph.op("Relu", x)

    def softmax(self, x: Value) -> Value:
        return self.graph.op("Softmax", x)

    def half_feed_forward(self, x: Value, name: str) -> Value:
        hidden = self.silu(self.linear(x, f"{name}.linear1"))
        return self.scaled_linear(hidden, f"{name}.linear2", 0.5)

    def gated_linear(self, x: Value, name: str) -> Value:
        """A linear layer or a convolution of width 1, and a GLU. Two products beat a split."""
        weight, bias = self.affine(name)
        biases = [None, None] if bias is None else np.split(bias, 2)
        halves = zip(np.split(weight.reshape(len(weight), -1), 2), biases, strict=True)
        values, gate = (self.project(x, Affine(*half)) for half in halves)
        return values * self.graph.op("Sigmoid", gate)

    def scaled_linear(
        self, x: Value, name: str, scale: float = 1.0, *, outliers: bool = False
    ) -> Value:
        """A linear layer or a convolution of width 1, with `scale` folded into its weights."""
        weight, bias = self.affine(name)
        layer = scaled(Affine(weight.reshape(len(weight), -1), bias), scale)
        return self.project_by_row(x, layer) if outliers else self.project(x, layer)

    def conv_2d(self, x: Value, name: str, *, stride: int = 1, depthwise: bool = False) -> Value:
        """Over [batch, channels, time, bands]."""
        layer = self.affine(name)
        return self._convolve(x, layer, stride, len(layer.weight) if depthwise else 1)

    def flatten_channels(self, x: Value) -> Value:
        """From [batch, channels, time, bands] to [batch, time, width]."""
        return x.transpose(0, 2, 1, 3).reshape(0, 0, -1)

    def depthwise_conv(self, x: Value, name: str, batch_norm: str, stride: int = 1) -> Value:
        """Each channel over time, with the batch norm that follows folded in."""
        weight, bias = self.with_batch_norm(name, batch_norm)
        # As an image of one row, for which onnxruntime has far quicker kernels.
        layer = Affine(weight[:, :, None], bias)
        image = self._convolve(x.unsqueeze(1).transpose(0, 3, 1, 2), layer, stride, len(weight))
        return self.graph.op("Squeeze", image.transpose(0, 2, 3, 1), [1])

    def add_to_halved(self, x: Value, strided: Value) -> Value:
        """The mean of each pair of frames, plus a layer of stride 2. An odd frame is dropped."""
        op = self.graph.op
        pairs = op("Slice", x, [0], [-1], [1], [2]) + self._every_other(x, 1)
        return pairs * 0.5 + op("Slice", strided, [0], op("Shape", pairs, start=1, end=2), [1])

    def relative_attention(self, x: Value, name: str, heads: Heads, most_frames: int) -> Value:
        """Self-attention whose scores also depend on the distance between two frames."""
        layer = self.attention_weights(name, heads, heads.size)
        for_content, for_position = (self.weights[f"{name}.bias_{n}"] for n in "uv")
        query_bias = bias_or_zeros(layer.query) + for_content.ravel()
        layer = layer._replace(query=layer.query._replace(bias=query_bias))
        query, key, value = self.queries_keys_values(x, layer, heads)
        table = self._projected_distances(name, heads, most_frames)
        bias = self._position_scores(query + (for_position - for_content)[:, None], table)
        # On a CPU, the fused operator is no quicker than this once it has a bias.
        key, value = self.for_product(key), self.for_product(value)
        attended, _ = self.attend(query, key, value, heads, bias)
        return self.project(attended, layer.output)

    def block_attention(self, x: Value, name: str, heads: Heads, block: int) -> Value:
        """Self-attention within blocks of frames, with learnt distances (Shaw et al., 2018)."""
        op, layer = self.graph.op, self.attention_weights(name, heads, heads.size)
        frames = op("Shape", x, start=1, end=2)
        # Only the projections are padded to whole blocks, and less than one block not at all.
        size = op("Min", frames, [block])
        spare = op("Mod", frames * -1, size)
        padding = op("Concat", [0, 0, 0, 0], spare, [0], axis=0)
        by_block = op("Concat", [-1], size, [heads.count, heads.size], axis=0)
        query, key, value = (
            op("Reshape", op("Pad", self.project(x, part), padding), by_block).transpose(0, 2, 1, 3)
            for part in (layer.query, layer.key, layer.value)
        )
        is_padding = op("GreaterOrEqual", op("Range", 0, (frames + spare).take(0), 1), frames)
        by_key = op("Concat", [-1, 1, 1], size, axis=0)
        mask = op("Reshape", is_padding.cast(self.float_type) * MASKED, by_key)
        bias = self._position_scores(query, self._learnt_distances(name, heads, block)) + mask
        key, value = self.for_product(key), self.for_product(value)
        attended = self.attend(query, key, value, heads, bias)[0]
        in_turn = attended.reshape(1, -1, heads.count * heads.size)
        return self.project(op("Slice", in_turn, [0], frames, [1]), layer.output)

    def with_batch_norm(self, name: str, batch_norm: str) -> Affine:
        (weight, bias), (gain, shift) = self.affine(name), self.affine(batch_norm)
        mean, variance = (self.weights[f"{batch_norm}.running_{n}"] for n in ("mean", "var"))
        gain = gain / np.sqrt(variance + NORM_EPSILON)
        bias = shift + gain * ((0 if bias is None else bias) - mean)
        return Affine(weight * gain[:, None, None], bias)

    def _every_other(self, x: Value, first: int) -> Value:
        return self.graph.op("Slice", x, [first], [TO_THE_END], [1], [2])

    def _learnt_distances(self, name: str, heads: Heads, most: int) -> Floats:
        table = self.weights[f"{name}.rel_pos_emb.weight"]
        rows = len(table) // 2 + np.arange(most - 1, -most - 1, -1)
        keys: Floats = table[None, rows] * heads.scale
        return keys

    def _projected_distances(self, name: str, heads: Heads, most: int) -> Floats:
        """Sinusoids, which are projected once, for the longest span."""
        waves = _sinusoids(most, heads.count * heads.size)
        keys = waves @ self.weights[f"{name}.relative_k_proj.weight"].T
        return (keys * heads.scale).reshape(-1, heads.count, heads.size).transpose(1, 0, 2)

    def _position_scores(self, query: Value, table: Floats) -> Value:
        """[batch, heads, frames, frames], from each head's keys for the distances, falling."""
        most = table.shape[1] // 2
        op, frames = self.graph.op, self.graph.op("Shape", query, start=2, end=3)
        scores = self._score_distances(query, table, frames * -1 + most, frames + most)
        # Each row must begin one place earlier than the row above. Rows one shorter do that.
        flat = op("Slice", scores.reshape(0, 0, -1), frames - 1, [-1], [2])
        rows = op("Reshape", flat, op("Concat", [0, 0], frames, [-1], axis=0))
        return op("Slice", rows, [0], frames, [3])

    def _score_distances(self, query: Value, table: Floats, first: Value, last: Value) -> Value:
        near = self.graph.op("Slice", table.astype(self.product_type), first, last, [1])
        return self.from_product(self.for_product(query) @ near.transpose(0, 2, 1))

    def _convolve(self, x: Value, layer: Affine, stride: int, groups: int) -> Value:
        convolved = self.graph.op(
            "Conv",
            self.for_product(x),
            *(None if part is None else part.astype(self.product_type) for part in layer),
            strides=[stride] * 2,
            pads=[(size - 1) // 2 for size in layer.weight.shape[2:]] * 2,
            group=groups,
        )
        return self.from_product(convolved)


class FusedConformer(ConformerLayers):
    guards_norms = False  # Their kernels sum in float32.

    def silu(self, x: Value) -> Value:
        return self.graph.op("QuickGelu", x, alpha=1.0, domain=FUSED_DOMAIN)

    def _score_distances(self, query: Value, table: Floats, first: Value, last: Value) -> Value:
        if not self.quantized:
            return super()._score_distances(query, table, first, last)
        keys, scales = quantize.by_row(table, quantize.SEVEN_BITS)
        parts = (keys.transpose(0, 2, 1), scales[:, None])
        near = (self.graph.op("Slice", part, first, last, [2]) for part in parts)
        return self.graph.op("DynamicQuantizeMatMul", query, *near, domain=FUSED_DOMAIN)


@lru_cache(1)
def _sinusoids(most: int, width: int) -> Floats:
    """For each distance, falling."""
    distances = np.arange(most - 1, -most - 1, -1)
    angles = np.outer(distances, POSITION_BASE ** -(np.arange(0, width, 2) / width))
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, width).astype(np.float32)
