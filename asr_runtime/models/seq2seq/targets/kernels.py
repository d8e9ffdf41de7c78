"""The `kernels` target: the `cpu` target's caches, with our own operators."""

from functools import cached_property

import numpy as np

from asr_runtime.engine.graph import operators
from asr_runtime.engine.graph.fused import round_up
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.kernels import KernelLayers
from asr_runtime.engine.graph.layers import Affine, Layers, scaled
from asr_runtime.engine.graph.writer import Shape, Value
from asr_runtime.models.seq2seq.targets.cpu import CpuLayers

CROSS_HEAD_MULTIPLE = 16


class KernelDecoder(KernelLayers, CpuLayers):
    bits = 8
    rescored_tokens = 64

    @classmethod
    def write_cross_cache(
        cls, nn: Layers, audio: Value, name: str, heads: Heads, layer: int
    ) -> None:
        size = round_up(heads.size, CROSS_HEAD_MULTIPLE)
        weights = nn.attention_weights(name, heads, size)
        for kind, part in (("key", weights.key), ("value", weights.value)):
            cache, scales = operators.cross_cache(nn.project(audio, part), size)
            shape: Shape = [1, heads.count, "frames", size]
            nn.graph.output(f"present_{kind}_cross_{layer}", cache, np.int8, shape)
            nn.output(f"present_{kind}_scale_{layer}", scales, [1, 1, heads.count * size])

    def cross_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        size = round_up(heads.size, CROSS_HEAD_MULTIPLE)
        weights, caches = self.attention_weights(name, heads, size), []
        for kind in ("key", "value"):
            shape: Shape = ["spans", heads.count, "frame_capacity", size]
            caches += [
                self.graph.input(f"past_{kind}_cross_{layer}", np.int8, shape),
                self.floats(f"past_{kind}_scale_{layer}", ["spans", 1, heads.count * size]),
            ]
        query = self.project(x, scaled(weights.query, heads.scale))
        attended, shares = operators.cross_attention(query, caches, self.frame_bias, self._last)
        self.keep_alignment(shares, layer)
        return self.project(attended, weights.output)

    def score_roughly(self, x: Value, table: Affine) -> Value:
        """A token has only one scale, so the channels are first brought to one size."""
        sizes = np.sqrt(np.einsum("tc,tc->c", table.weight, table.weight)) + np.float32(1e-12)
        return operators.linear(x * sizes, Affine(table.weight / sizes, None), bits=4)

    @cached_property
    def _last(self) -> Value:
        return self.graph.input("last_frames", np.int32, ["spans"])
