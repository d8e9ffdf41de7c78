"""Layers in onnxruntime's own fused operators, for the `cpu` and `cuda` targets."""

from typing import Any

import numpy as np

from asr_runtime.engine.graph import quantize
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.layers import Affine, Layers, Rotation, bias_or_zeros
from asr_runtime.engine.graph.writer import FUSED_DOMAIN, Graph, Operand, Value

INT8_CACHE = {"kv_cache_bit_width": 8, "k_quant_type": "PER_TENSOR", "v_quant_type": "PER_TENSOR"}
SOFTMAX_OUTPUT = 2  # GroupQueryAttention's qk_output
INT8_ARITHMETIC = 4  # MatMulNBits' accuracy_level
BLOCK_SIZES = (128, 64, 32)  # 256 is 1% faster, with two fifths more error.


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
        query = Affine(weights.query.weight, bias_or_zeros(weights.query) + channel / heads.scale)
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
    return group_query_attention(graph, heads, inputs, **attributes)


def project_by_block(x: Value, layer: Affine, bits: int = 8) -> Value:
    """Scales for blocks of inputs, so that no row is rounded on a scale that another has set."""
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


def round_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def stacked(*layers: Affine) -> Affine:
    weight = np.concatenate([layer.weight for layer in layers])
    if all(layer.bias is None for layer in layers):
        return Affine(weight, None)
    return Affine(weight, np.concatenate([bias_or_zeros(layer) for layer in layers]))
