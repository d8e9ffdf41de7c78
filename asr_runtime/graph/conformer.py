"""The further layer functions that a conformer needs (Gulati et al., 2020)."""

import numpy as np

from asr_runtime.graph.heads import Heads
from asr_runtime.graph.layers import NORM_EPSILON, Affine, Layers
from asr_runtime.graph.writer import FUSED_DOMAIN, Value

POSITION_BASE = 10_000.0


class ConformerLayers(Layers):
    def silu(self, x: Value) -> Value:
        return x * self.graph.op("Sigmoid", x)

    def relu(self, x: Value) -> Value:
        return self.graph.op("Relu", x)

    def gated_linear(self, x: Value, name: str) -> Value:
        """A convolution of width 1 and a GLU. Two products are quicker than splitting one."""
        weight, bias = self.affine(name)
        biases = [None, None] if bias is None else np.split(bias, 2)
        halves = zip(np.split(weight[..., 0], 2), biases, strict=True)
        values, gate = (self.project(x, Affine(*half)) for half in halves)
        return values * self.graph.op("Sigmoid", gate)

    def scaled_linear(self, x: Value, name: str, scale: float = 1.0) -> Value:
        """A linear layer or a convolution of width 1, with `scale` folded into its weights."""
        weight, bias = self.affine(name)
        weight = weight.reshape(len(weight), -1) * np.float32(scale)
        return self.project(x, Affine(weight, None if bias is None else bias * np.float32(scale)))

    def conv_2d(self, x: Value, name: str, *, stride: int = 1, depthwise: bool = False) -> Value:
        """Over [batch, channels, time, bands]."""
        layer = self.affine(name)
        return self._convolve(x, layer, stride, len(layer.weight) if depthwise else 1)

    def flatten_channels(self, x: Value) -> Value:
        """From [batch, channels, time, bands] to [batch, time, width]."""
        return x.transpose(0, 2, 1, 3).reshape(0, 0, -1)

    def depthwise_conv(self, x: Value, name: str, batch_norm: str) -> Value:
        """Each channel over time, with the batch norm that follows folded in."""
        (weight, bias), (gain, shift) = self.affine(name), self.affine(batch_norm)
        mean, variance = (self.weights[f"{batch_norm}.running_{n}"] for n in ("mean", "var"))
        gain = gain / np.sqrt(variance + NORM_EPSILON)
        bias = shift + gain * ((0 if bias is None else bias) - mean)
        # As an image of one row, for which onnxruntime has far quicker kernels.
        layer = Affine((weight * gain[:, None, None])[:, :, None], bias)
        image = self._convolve(x.unsqueeze(1).transpose(0, 3, 1, 2), layer, 1, len(weight))
        return self.graph.op("Squeeze", image.transpose(0, 2, 3, 1), [1])

    def relative_attention(self, x: Value, name: str, heads: Heads, most_frames: int) -> Value:
        """Self-attention whose scores also depend on the distance between two frames."""
        layer = self.attention_weights(name, heads, heads.size)
        for_content, for_position = (self.weights[f"{name}.bias_{n}"][:, None] for n in "uv")
        query, key, value = self.queries_keys_values(x, layer, heads)
        bias = self._position_scores(query + for_position, name, heads, most_frames)
        # On a CPU, the fused operator is no quicker than this once it has a bias.
        key, value = self.for_product(key), self.for_product(value)
        attended, _ = self.attend(query + for_content, key, value, heads, bias)
        return self.project(attended, layer.output)

    def _position_scores(self, query: Value, name: str, heads: Heads, most: int) -> Value:
        """[1, heads, frames, frames]. The distances are projected once, for the longest span."""
        width = heads.count * heads.size
        angles = np.outer(
            np.arange(most - 1, -most - 1, -1), POSITION_BASE ** -(np.arange(0, width, 2) / width)
        )
        waves = np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, width)
        keys = waves.astype(np.float32) @ self.weights[f"{name}.relative_k_proj.weight"].T
        table = (keys * heads.scale).reshape(-1, heads.count, heads.size).transpose(1, 0, 2)

        op, frames = self.graph.op, self.graph.op("Shape", query, start=2, end=3)
        near = op("Slice", table.astype(self.product_type), frames * -1 + most, frames + most, [1])
        scores = self.from_product(self.for_product(query) @ near.transpose(0, 2, 1))
        # Each row must begin one place earlier than the row above. Rows one shorter do that.
        flat = op("Slice", scores.reshape(0, 0, -1), frames - 1, [-1], [2])
        rows = op("Reshape", flat, op("Concat", [0, 0], frames, [-1], axis=0))
        return op("Slice", rows, [0], frames, [3])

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
