"""The `cpu` target: onnxruntime's fused operators, and a cache that is written in place."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from asr_runtime.export import quantize
from asr_runtime.export.decoder_layers import DecoderLayers, Table
from asr_runtime.export.graph import FUSED_DOMAIN, Graph, Operand, Value
from asr_runtime.export.layers import Affine, Layers, Rotation
from asr_runtime.families.base import Heads
from asr_runtime.tensors import Floats

# GroupQueryAttention wants heads in multiples of 8 channels, and of 16 when it rotates them.
CROSS_HEAD_MULTIPLE = 8
SELF_HEAD_MULTIPLE = 16
INT8_CACHE = {"kv_cache_bit_width": 8, "k_quant_type": "PER_TENSOR", "v_quant_type": "PER_TENSOR"}
SOFTMAX_OUTPUT = 2  # GroupQueryAttention's qk_output
INT8_ARITHMETIC = 4  # MatMulNBits' accuracy_level
BLOCK_SIZES = (128, 64, 32)
RESCORED_TOKENS = 32


class CpuEncoder(Layers):
    def attention(
        self,
        x: Value,
        name: str,
        heads: Heads,
        *,
        rotation: Rotation | None = None,
        bias: Value | None = None,
    ) -> Value:
        weights = self.attention_weights(name, heads, heads.size)
        if bias:
            query, key = self._with_bias_channel(x, name, heads, bias)
        else:
            query, key = self.project(x, weights.query), self.project(x, weights.key)
        if rotation:
            query, key = (self._rotated(part, heads, rotation) for part in (query, key))
        attended = self.graph.op(
            "MultiHeadAttention",
            *(query, key, self.project(x, weights.value)),
            num_heads=heads.count,
            scale=heads.scale,
            domain=FUSED_DOMAIN,
        )
        return self.project(attended, weights.output)

    def _with_bias_channel(
        self, x: Value, name: str, heads: Heads, bias: Value
    ) -> tuple[Value, Value]:
        """Queries and keys with one more channel in each head, whose product is the bias.

        Given to the operator itself, a bias would turn off its flash kernel.
        """
        weights = self.attention_weights(name, heads, heads.size + 1)
        channel = np.tile(np.arange(heads.size + 1) == heads.size, heads.count).astype(np.float32)
        query = Affine(weights.query.weight, _bias_or_zeros(weights.query) + channel / heads.scale)
        key = self.project(x, weights.key) + bias.unsqueeze(1) * channel
        return self.project(x, query), key

    def _rotated(self, x: Value, heads: Heads, rotation: Rotation) -> Value:
        return self.graph.op(
            "RotaryEmbedding",
            *(x, [0], *rotation),
            interleaved=1,
            num_heads=heads.count,
            domain=FUSED_DOMAIN,
        )


class CpuDecoder(DecoderLayers):
    @classmethod
    def write_cross_cache(
        cls, nn: Layers, audio: Value, name: str, heads: Heads, layer: int
    ) -> None:
        size = _round_up(heads.size, CROSS_HEAD_MULTIPLE)
        weights = nn.attention_weights(name, heads, size)
        for kind, part in (("key", weights.key), ("value", weights.value)):
            cache = nn.project(audio, part)
            if nn.quantized:
                # Reading this cache dominates a step, so it is int8, with a scale for each channel.
                # The reduction is several times faster on two axes than on three.
                sizes = nn.graph.op("Abs", cache).reshape(-1, heads.count * size)
                peaks = nn.graph.op("ReduceMax", sizes, [0]).unsqueeze(0)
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

    def cached_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        size = _round_up(heads.size, SELF_HEAD_MULTIPLE)
        weights = self.attention_weights(name, heads, size)
        packed = self.project(x, _stacked(weights.query, weights.key, weights.value))
        caches = [f"{kind}_self_{layer}" for kind in ("key", "value")]
        shape: list[int | str] = ["rows", heads.count, "capacity", size]
        pasts = (self.floats(f"past_{cache}", shape) for cache in caches)
        inputs: list[Operand] = [packed, None, None, *pasts, *self._self_lengths]
        rotary = {}
        if heads.rotary_size:
            inputs += self._rotation
            rotary = {"do_rotary": 1, "rotary_interleaved": 1}
        attended, *presents = _group_query_attention(self.graph, heads, inputs, **rotary)
        for cache, present in zip(caches, presents, strict=True):
            self.graph.output(f"present_{cache}", present, np.float32, shape)
        return self.project(attended, weights.output)

    def cross_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        size = _round_up(heads.size, CROSS_HEAD_MULTIPLE)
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
        rough = project_by_block(x, Affine(table.weight, None), bits=4)
        count = min(RESCORED_TOKENS, len(table.weight))
        _, best = self.graph.op_with_outputs(2, "TopK", rough, [count], sorted=0)
        fine = (table.rows(best) @ x.unsqueeze(2)).reshape(0, -1)
        return self.graph.op("ScatterElements", rough, best, fine, axis=1)

    @cached_property
    def _self_lengths(self) -> tuple[Value, Value]:
        last = self.positions.take(-1, axis=1).cast(np.int32)
        return last, self.graph.op("ReduceMax", last, keepdims=0) + np.int32(1)

    @cached_property
    def _cross_extent(self) -> tuple[Value, Value, Value]:
        last = self.graph.input("last_frames", np.int32, ["spans"])
        queries = self.graph.op("Size", self.tokens) / self.frame_bias.size(0)
        repeats = self.graph.op("Concat", queries.unsqueeze(0), [1], axis=0)
        bias = self.graph.op("Expand", self.frame_bias.unsqueeze(1, 2), repeats)
        return last, self.frame_bias.size(1).cast(np.int32), bias

    @cached_property
    def _no_new_frames(self) -> Value:
        heads = self.family.decoder_heads
        width = heads.count * _round_up(heads.size, CROSS_HEAD_MULTIPLE)
        spans = self.graph.op("Shape", self.frame_bias, end=1)
        return self.graph.op("ConstantOfShape", self.graph.op("Concat", spans, [0, width], axis=0))

    @cached_property
    def _rotation(self) -> Rotation:
        heads = self.family.decoder_heads
        frequencies = heads.frequencies(_round_up(heads.size, SELF_HEAD_MULTIPLE))
        angles = np.outer(np.arange(self.family.max_tokens), frequencies)
        return Rotation(self.graph.constant(np.cos(angles)), self.graph.constant(np.sin(angles)))


def project_by_block(x: Value, layer: Affine, bits: int = 8) -> Value:
    """Scales for blocks of inputs, so that a row's result never depends on its batch."""
    outputs, inputs = layer.weight.shape
    block_size = next((size for size in BLOCK_SIZES if inputs % size == 0), BLOCK_SIZES[-1])
    return x.graph.op(
        "MatMulNBits",
        *(x, *quantize.by_block(layer.weight, bits, block_size), None, None, layer.bias),
        K=inputs,
        N=outputs,
        bits=bits,
        block_size=block_size,
        accuracy_level=INT8_ARITHMETIC,
        domain=FUSED_DOMAIN,
    )


def attend_to_cache(
    graph: Graph,
    heads: Heads,
    query: Value,
    caches: list[Value],
    extent: tuple[Operand, Operand, Operand],
    *,
    quantized: bool,
    shares: bool,
) -> list[Value]:
    """Cross-attention: GroupQueryAttention with no new keys and no causal mask.

    `caches` is the empty new keys and values, and then the past ones. `extent` is each span's
    last frame, the most frames of any, and the bias on their scores.
    Returns the result, both caches again and, with `shares`, the attention weights.
    """
    last, total, bias = extent
    inputs: list[Operand] = [query, *caches, last, total, None, None, None, bias]
    attributes: dict[str, Any] = {"causal": 0}
    if quantized:
        inputs += [None, np.ones(1), np.ones(1)]
        attributes |= INT8_CACHE
    if shares:
        attributes["qk_output"] = SOFTMAX_OUTPUT
    return _group_query_attention(graph, heads, inputs, **attributes)


def _group_query_attention(
    graph: Graph, heads: Heads, inputs: list[Operand], **attributes: Any
) -> list[Value]:
    return graph.op_with_outputs(
        4 if "qk_output" in attributes else 3,
        "GroupQueryAttention",
        *inputs,
        num_heads=heads.count,
        kv_num_heads=heads.count,
        scale=heads.scale,
        domain=FUSED_DOMAIN,
        **attributes,
    )


def _round_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def _bias_or_zeros(layer: Affine) -> Floats:
    return np.zeros(len(layer.weight), np.float32) if layer.bias is None else layer.bias


def _stacked(*layers: Affine) -> Affine:
    weight = np.concatenate([layer.weight for layer in layers])
    if all(layer.bias is None for layer in layers):
        return Affine(weight, None)
    return Affine(weight, np.concatenate([_bias_or_zeros(layer) for layer in layers]))
