"""Attention through onnxruntime's own fused operators, for the `cpu` and `cuda` targets."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from asr_runtime.export.decoder_layers import DecoderLayers
from asr_runtime.export.graph import FUSED_DOMAIN, Graph, Operand, Shape, Value
from asr_runtime.export.layers import Affine, Layers, Rotation
from asr_runtime.families.base import Heads
from asr_runtime.tensors import Floats

SELF_HEAD_MULTIPLE = 16  # GroupQueryAttention rotates only heads of such a size.


class FusedEncoder(Layers):
    guards_norms = False  # Their kernels sum in float32.

    def gelu(self, x: Value) -> Value:
        """The quicker approximation errs far less than the rounding to int8 that follows it."""
        if not self.quantized:
            return super().gelu(x)
        return self.graph.op("FastGelu", x, domain=FUSED_DOMAIN)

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
        parts = map(self.for_product, (query, key, self.project(x, weights.value)))
        attended = self.from_product(multi_head_attention(self.graph, heads, *parts))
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


class FusedDecoder(DecoderLayers, ABC):
    """Its self-attention cache is written in place."""

    guards_norms = False

    def cached_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        size = round_up(heads.size, SELF_HEAD_MULTIPLE)
        weights = self.attention_weights(name, heads, size)
        packed = self.for_product(
            self.project(x, _stacked(weights.query, weights.key, weights.value))
        )
        caches = [f"{kind}_self_{layer}" for kind in ("key", "value")]
        shape: Shape = ["rows", heads.count, "capacity", size]
        pasts = (self.graph.input(f"past_{cache}", self.product_type, shape) for cache in caches)
        inputs: list[Operand] = [packed, None, None, *pasts, self.last_positions, self.most_tokens]
        rotary = {}
        if heads.rotary_size:
            inputs += self._rotation
            rotary = {"do_rotary": 1, "rotary_interleaved": 1}
        attended, *presents = group_query_attention(self.graph, heads, inputs, **rotary)
        for cache, present in zip(caches, presents, strict=True):
            self.graph.output(f"present_{cache}", present, self.product_type, shape)
        return self.project(self.from_product(attended), weights.output)

    @cached_property
    def last_positions(self) -> Value:
        return self.positions.take(-1, axis=1).cast(np.int32)

    @cached_property
    @abstractmethod
    def most_tokens(self) -> Value:
        """No row is longer than this, with its new tokens."""

    @cached_property
    def _rotation(self) -> Rotation:
        heads = self.family.decoder_heads
        frequencies = heads.frequencies(round_up(heads.size, SELF_HEAD_MULTIPLE))
        angles = np.outer(np.arange(self.family.max_tokens), frequencies)
        tables = (wave(angles).astype(self.product_type) for wave in (np.cos, np.sin))
        return Rotation(*map(self.graph.constant, tables))


def multi_head_attention(graph: Graph, heads: Heads, *parts: Value) -> Value:
    return graph.op(
        "MultiHeadAttention", *parts, num_heads=heads.count, scale=heads.scale, domain=FUSED_DOMAIN
    )


def group_query_attention(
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


def round_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def _bias_or_zeros(layer: Affine) -> Floats:
    return np.zeros(len(layer.weight), np.float32) if layer.bias is None else layer.bias


def _stacked(*layers: Affine) -> Affine:
    weight = np.concatenate([layer.weight for layer in layers])
    if all(layer.bias is None for layer in layers):
        return Affine(weight, None)
    return Affine(weight, np.concatenate([_bias_or_zeros(layer) for layer in layers]))
