"""The `cpu` target: onnxruntime's fused operators, and a cache that is written in place."""

from functools import cached_property

import numpy as np

from asr_runtime.engine.graph import quantize
from asr_runtime.engine.graph.fused import attend_to_cache, project_by_block, round_up
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.layers import Affine, Layers
from asr_runtime.engine.graph.writer import Value
from asr_runtime.models.seq2seq.targets.base import Table
from asr_runtime.models.seq2seq.targets.fused import FusedLayers

CROSS_HEAD_MULTIPLE = 8  # GroupQueryAttention takes only heads of such a size.


class CpuLayers(FusedLayers):
    rescored_tokens = 32

    @classmethod
    def write_cross_cache(
        cls, nn: Layers, audio: Value, name: str, heads: Heads, layer: int
    ) -> None:
        size = round_up(heads.size, CROSS_HEAD_MULTIPLE)
        weights = nn.attention_weights(name, heads, size)
        for kind, part in (("key", weights.key), ("value", weights.value)):
            cache = nn.project(audio, part)
            if nn.quantized:
                # Reading this cache dominates a step, so it is int8, with a scale for each channel.
                # Pooling finds the peaks twice as fast as ReduceMax does.
                sizes = nn.graph.op("Abs", cache).transpose(0, 2, 1)
                peaks = nn.graph.op("GlobalMaxPool", sizes).reshape(1, 1, -1)
                scales = peaks / float(quantize.EIGHT_BITS) + 1e-12
                cache = nn.graph.op("QuantizeLinear", cache / scales, 1.0, np.int8(0))
                shape = [1, 1, heads.count * size]
                nn.graph.output(f"present_{kind}_scale_{layer}", scales, np.float32, shape)
            nn.graph.output(
                f"present_{kind}_cross_{layer}",
                nn.split_heads(cache, heads),
                np.int8 if nn.quantized else np.float32,
                [1, heads.count, "frames", size],
            )

    def cross_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        size = round_up(heads.size, CROSS_HEAD_MULTIPLE)
        width = heads.count * size
        weights = self.attention_weights(name, heads, size)
        query = self.by_span(self.project(x, weights.query))
        if self.quantized:
            query *= self.floats(f"past_key_scale_{layer}", ["spans", 1, width])

        caches = [f"{kind}_cross_{layer}" for kind in ("key", "value")]
        shape: list[int | str] = ["spans", heads.count, "frame_capacity", size]
        dtype = np.int8 if self.quantized else np.float32
        pasts = [self.graph.input(f"past_{cache}", dtype, shape) for cache in caches]
        attended, *presents = attend_to_cache(
            self.graph,
            heads,
            query,
            [self._no_new_frames, self._no_new_frames, *pasts],
            self._cross_extent,
            quantized=self.quantized,
            shares=bool(self.aligning_heads(layer)),
        )
        for cache, present in zip(caches, presents, strict=False):
            self.graph.output(f"present_{cache}", present, dtype, shape)
        self.keep_alignment(presents[-1], layer)

        if self.quantized:
            attended *= self.floats(f"past_value_scale_{layer}", ["spans", 1, width])
        return self.by_row(self.project(attended, weights.output))

    def project(self, x: Value, layer: Affine) -> Value:
        return project_by_block(x, layer) if self.quantized else super().project(x, layer)

    def unembed(self, x: Value, table: Table) -> Value:
        """Score the whole vocabulary in 4 bits, then its best tokens again in 8.

        A step's time goes into reading weights, and this table is half of them.
        """
        if not self.quantized:
            return super().unembed(x, table)
        rough = self.score_roughly(x, Affine(table.weight, None))
        count = min(self.rescored_tokens, len(table.weight))
        _, best = self.graph.op_with_outputs(2, "TopK", rough, [count], sorted=0)
        fine = (table.rows(best) @ x.unsqueeze(2)).reshape(0, -1)
        return self.graph.op("ScatterElements", rough, best, fine, axis=1)

    def score_roughly(self, x: Value, table: Affine) -> Value:
        return project_by_block(x, table, bits=4)

    @cached_property
    def most_tokens(self) -> Value:
        return self.graph.op("ReduceMax", self.last_positions, keepdims=0) + np.int32(1)

    @cached_property
    def _cross_extent(self) -> tuple[Value, Value, Value]:
        last = self.graph.input("last_frames", np.int32, ["spans"])
        queries = self.graph.op("Size", self.tokens) / self.frame_bias.size(0)
        repeats = self.graph.op("Concat", queries.unsqueeze(0), [1], axis=0)
        bias = self.graph.op("Expand", self.frame_bias.unsqueeze(1, 2), repeats)
        return last, self.frame_bias.size(1).cast(np.int32), bias

    @cached_property
    def _no_new_frames(self) -> Value:
        heads = self.dims.decoder_heads
        width = heads.count * round_up(heads.size, CROSS_HEAD_MULTIPLE)
        spans = self.graph.op("Shape", self.frame_bias, end=1)
        return self.graph.op("ConstantOfShape", self.graph.op("Concat", spans, [0, width], axis=0))
