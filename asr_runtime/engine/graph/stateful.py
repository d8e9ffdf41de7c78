"""Layers that take a block of frames at a time, and carry what they need of earlier ones."""

from functools import cached_property

import numpy as np

from asr_runtime.engine.graph.fused import stacked
from asr_runtime.engine.graph.heads import Heads, SlidingWindow
from asr_runtime.engine.graph.layers import Affine, Layers
from asr_runtime.engine.graph.writer import Value
from asr_runtime.support.tensors import MASKED


class StatefulLayers(Layers):
    """A layer that looks ahead gives its frames that much later, and so as many as it takes."""

    delay = 0  # Frames by which the activations now lag behind the block.

    def compress(self, x: Value, name: str) -> Value:
        return self.graph.op("Asinh", x * np.exp(self.weights[f"{name}.log_k"]).reshape(1))

    def precise_linear(self, x: Value, name: str) -> Value:
        return self._in_floats(x, self.affine(name))

    def offset_norm(self, x: Value, name: str) -> Value:
        """A layer norm whose gains are stored less one."""
        return self.normalise(x, Affine(self.weights[f"{name}.gamma"] + 1, None))

    def causal_conv(self, x: Value, name: str, *, stride: int) -> Value:
        _, channels, width = self.weights[f"{name}.weight"].shape
        return self.conv(
            self._after_past(x, name, width - 1, channels), name, stride=stride, precise=True
        )

    def add_sliding_attention(
        self, residual: Value, x: Value, name: str, heads: Heads, window: SlidingWindow
    ) -> Value:
        weights, reach = self.attention_weights(name, heads, heads.size), sum(window)
        inner, width = weights.query.weight.shape
        query = self._delayed(self.project(x, weights.query), f"{name}.query", window.ahead, inner)
        pairs = self.project(x, stacked(weights.key, weights.value))
        pairs = self._after_past(pairs, f"{name}.key_value", reach, 2 * inner)
        halves = self.graph.op_with_outputs(2, "Split", pairs, axis=-1, num_outputs=2)
        key, value = (self.for_product(self.split_heads(half, heads)) for half in halves)
        mask = self._mask(x.size(1), reach)
        attended, _ = self.attend(self.split_heads(query, heads), key, value, heads, mask)
        self.delay += window.ahead
        residual = self._delayed(residual, f"{name}.residual", window.ahead, width)
        return residual + self.project(attended, weights.output)

    def project(self, x: Value, layer: Affine) -> Value:
        """Each frame is rounded by itself, so that a block's length hardly matters."""
        return self.project_by_row(x, layer)

    def _after_past(self, x: Value, name: str, frames: int, width: int) -> Value:
        """With that many earlier frames before it."""
        if not frames:
            return x
        shape = [1, frames, width]
        joined = self.graph.op("Concat", self.floats(f"past_{name}", shape), x, axis=1)
        self.output(f"present_{name}", joined.take(list(range(-frames, 0)), axis=1), shape)
        return joined

    def _delayed(self, x: Value, name: str, frames: int, width: int) -> Value:
        joined = self._after_past(x, name, frames, width)
        return self.graph.op("Slice", joined, [0], [-frames], [1]) if frames else x

    def _mask(self, frames: Value, reach: int) -> Value:
        """Query i sees the keys from i to i + reach, of those that lie within the audio."""
        op, (position, end) = self.graph.op, self._extent
        queries, keys = op("Range", 0, frames, 1).unsqueeze(1), op("Range", 0, frames + reach, 1)
        places = keys + position - (self.delay + reach)
        outside_window = op("Or", op("Less", keys, queries), op("Greater", keys, queries + reach))
        outside_audio = op("Or", op("Less", places, 0), op("GreaterOrEqual", places, end))
        return op("Or", outside_window, outside_audio).cast(self.float_type) * MASKED

    @cached_property
    def _extent(self) -> tuple[Value, Value]:
        """The block's first frame, and the number of frames in the audio so far."""
        return self.indices("position", [1]), self.indices("end", [1])
