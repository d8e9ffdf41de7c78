"""Writes the nodes of our own operators, whose C is in `engine/kernels/`.

Those that look along time take the `lengths` of segments, which do not hear each other.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from asr_runtime.engine.graph import packing
from asr_runtime.engine.graph.layers import Affine, bias_or_zeros
from asr_runtime.engine.graph.writer import Operand, Value
from asr_runtime.support.tensors import Floats

DOMAIN = "asr_runtime"


class Activation(IntEnum):
    IDENTITY, RELU, SILU, GELU, GLU = range(5)


@dataclass(frozen=True)
class Fusible(Value):
    """A result whose operator can take on what follows it. The node is then written again."""

    activated: Callable[[Activation], Value]
    added_to: Callable[[Value], Value] | None = None

    def __radd__(self, residual: Value) -> Value:
        """Python prefers this to the `__add__` of a plain value. It must have the same shape."""
        return self.added_to(residual) if self.added_to else Value.__add__(residual, self)


def linear(
    x: Value,
    layer: Affine,
    gains: Floats | None = None,
    *,
    gated: bool = False,
    bits: int = 7,
) -> Value:
    """With `gains`, x is normalised first. With `gated`, the second half gates the first.

    With 8 `bits`, the error is less than half that of 7, and the arithmetic takes twice as long.
    """
    graph, weight, bias = x.graph, layer.weight, bias_or_zeros(layer)
    outputs = len(weight) // 2 if gated else len(weight)
    if gated:
        weight, bias = map(packing.with_gates_beside_values, (weight, bias))
    arrays = (
        *packing.byte_panels(weight, bits),
        packing.padded(bias, packing.STRIP),
        gains,
    )
    constants = [None if array is None else graph.constant(array) for array in arrays]

    def write(activation: Activation = Activation.IDENTITY, residual: Value | None = None) -> Value:
        settings = {"width": outputs, "activation": int(activation), "bits": bits}
        return graph.op("Linear", x, *constants, residual, domain=DOMAIN, **settings)

    if gated:
        return write(Activation.GLU)
    return Fusible(graph, write().name, write, lambda residual: write(residual=residual))


def attention(
    stacked: Value,
    lengths: Operand,
    heads: int,
    size: int,
    key_biases: Value | None = None,
    distances: Affine | None = None,
) -> Value:
    """From [1, frames, 3 * heads * size]: queries, which must be scaled, keys and values.

    `distances` scores a query for each head and each distance from it to a key, which falls from
    n - 1 to -n. Its weight is [heads, 2n, size]. `size` is a multiple of 64.
    """
    inputs: list[Operand] = [stacked, lengths, key_biases]
    if distances:
        table, bias = distances
        bias = np.zeros(table.shape[:2], np.float32) if bias is None else bias
        vectors, biases = _with_a_spare_strip(table), _with_a_spare_strip(bias)
        panels, scales = packing.word_panels(vectors.reshape(-1, size))
        inputs += [panels.reshape(heads, -1, *panels.shape[1:]), scales.reshape(heads, -1), biases]
    settings = {"heads": heads, "size": size, "domain": DOMAIN}
    return stacked.graph.op("Attention", *inputs, **settings)


def cross_cache(x: Value, size: int) -> list[Value]:
    """Keys or values as int8 [1, heads, frames, size], and their channels' scales."""
    return x.graph.op_with_outputs(2, "CrossCache", x, size=size, domain=DOMAIN)


def cross_attention(query: Value, caches: list[Value], bias: Value, last: Value) -> list[Value]:
    """`caches` is the keys' and then the values'. Gives the result and the attention weights."""
    inputs = (query, *caches, bias, last)
    return query.graph.op_with_outputs(2, "CrossAttention", *inputs, domain=DOMAIN)


def depthwise_convolution(x: Value, lengths: Operand, layer: Affine, stride: int) -> Value:
    """Its weight is [channels, 1, time, bands]."""
    graph, kernel = x.graph, layer.weight[:, 0].transpose(1, 2, 0)
    arrays = (packing.padded(part, packing.STRIP, -1) for part in (kernel, bias_or_zeros(layer)))
    inputs = [x, lengths, *map(graph.constant, arrays)]
    settings = {"channels": len(layer.weight), "stride": stride, "domain": DOMAIN}

    def write(activation: Activation = Activation.IDENTITY) -> Value:
        return graph.op("DepthwiseConvolution", *inputs, activation=int(activation), **settings)

    return Fusible(graph, write().name, write)


def _with_a_spare_strip(table: Floats) -> Floats:
    """Its distances are also made whole panels, by as many more at either end."""
    spare = -table.shape[1] % packing.PANEL // 2
    return np.pad(table, [(0, 0), (spare, spare + packing.STRIP), (0, 0)][: table.ndim])
