"""The layer functions that families describe their networks with, in standard operators.

A layer is named by its weights' prefix in the checkpoint. Activations are [batch, time, width].
Targets override the layers that they can do better.
"""

from typing import NamedTuple

import numpy as np

from asr_runtime.engine.graph import quantize
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.writer import Graph, Shape, Value
from asr_runtime.store.weights import Weights
from asr_runtime.support.tensors import Floats

NORM_EPSILON = 1e-5
SAFE_PEAK = 4.0  # Some thousands of its squares still add up within float16.


class Affine(NamedTuple):
    weight: Floats  # [outputs, inputs]
    bias: Floats | None


class Rotation(NamedTuple):
    """Rotary position embedding: cosine and sine for each position and pair of channels."""

    cos: Value
    sin: Value


class AttentionWeights(NamedTuple):
    query: Affine
    key: Affine
    value: Affine
    output: Affine


class Layers:
    guards_norms = True

    def __init__(self, graph: Graph, weights: Weights, precision: str) -> None:
        self.graph = graph
        self.weights = weights
        self.quantized = precision == "int8"
        # `mixed` differs from `float16` in all that lies between the matrix products.
        self.product_type = np.float16 if precision in ("float16", "mixed") else np.float32
        self.float_type = graph.float_type = np.float16 if precision == "float16" else np.float32
        self._rounded: dict[Value, list[Value]] = {}

    def floats(self, name: str, shape: Shape) -> Value:
        return self._from_float32(self.graph.input(name, np.float32, shape))

    def indices(self, name: str, shape: Shape) -> Value:
        return self.graph.input(name, np.int64, shape)

    def place_in_window(self, x: Value, name: str) -> tuple[Value, Value | None]:
        """The frames that the front end keeps, with their positions' embeddings, and their bias."""
        if "frames" in self.graph.sizes:
            return x + self.weights[f"{name}.weight"], None
        x = x.take(self.indices("feature_rows", ["frames"]), axis=1)
        x += self.lookup(name, self.indices("positions", ["frames"]))
        return x, self.floats("frame_bias", ["frames"])

    def add_positions(self, x: Value, name: str, most: int) -> Value:
        table = self.weights[f"{name}.weight"][:most]
        return x + self.graph.op("Gather", table, self.graph.op("Range", 0, x.size(1), 1))

    def gelu(self, x: Value) -> Value:
        return self.graph.op("Gelu", x)

    def silu(self, x: Value) -> Value:
        return x * self.graph.op("Sigmoid", x)

    def tanh(self, x: Value) -> Value:
        return self.graph.op("Tanh", x)

    def swiglu(self, x: Value) -> Value:
        values, gate = self.graph.op_with_outputs(2, "Split", x, axis=-1, num_outputs=2)
        return values * self.silu(gate)

    def norm(self, x: Value, name: str) -> Value:
        return self.normalise(x, self.affine(name))

    def normalise(self, x: Value, layer: Affine) -> Value:
        if self.float_type is np.float16 and self.guards_norms:
            # Neural engines square in float16, where 256 overflows. A norm ignores the scale.
            peaks = self.graph.op("ReduceMax", self.graph.op("Max", x, x * -1.0), [-1])
            x /= self.graph.op("Max", peaks / SAFE_PEAK, 1.0)
        return self.graph.op("LayerNormalization", x, *layer, epsilon=NORM_EPSILON)

    def clip_norm(self, x: Value, name: str) -> Value:
        """Group norm with one group: the statistics span all channels of the whole clip."""
        gain, bias = self.affine(name)
        one, zero = np.ones(1), np.zeros(1)
        flat = self.as_float32(x).reshape(0, 1, -1)
        with self.graph.computing_in(np.float32):
            flat = self.graph.op("InstanceNormalization", flat, one, zero, epsilon=NORM_EPSILON)
        return self._from_float32(flat).reshape(0, -1, len(gain)) * gain + bias

    def conv(
        self, x: Value, name: str, *, stride: int = 1, padding: int = 0, precise: bool = False
    ) -> Value:
        """A convolution over time, as one matrix product. `precise` keeps it out of int8."""
        weight, bias = self.affine(name)
        outputs, _, width = weight.shape
        if padding:
            x = self.graph.op("Pad", x, [0, padding, 0, 0, padding, 0])
        starts = self.graph.op("Range", 0, x.size(1) - (width - 1), stride)
        patches = x.take(starts.unsqueeze(1) + list(range(width)), axis=1).reshape(0, 0, -1)
        layer = Affine(weight.transpose(0, 2, 1).reshape(outputs, -1), bias)
        return self._in_floats(patches, layer) if precise else self.project(patches, layer)

    def linear(self, x: Value, name: str, *, outliers: bool = False) -> Value:
        """`outliers` marks an input in which a few positions are far larger than the rest."""
        layer = self.affine(name)
        return self.project_by_position(x, layer) if outliers else self.project(x, layer)

    def rotation(self, x: Value, heads: Heads) -> Rotation:
        """The rotation for every position of x."""
        return self.rotation_at(self.graph.op("Range", 0, x.size(1), 1), heads)

    def attention(
        self,
        x: Value,
        name: str,
        heads: Heads,
        *,
        rotation: Rotation | None = None,
        bias: Value | None = None,
    ) -> Value:
        """Attention of every position to all others; `bias` [time] adds to each key's score."""
        layer = self.attention_weights(name, heads, heads.size)
        query, key, value = self.queries_keys_values(x, layer, heads)
        if rotation:
            query, key = self.rotate(query, heads, rotation), self.rotate(key, heads, rotation)
        key, value = self.for_product(key), self.for_product(value)
        return self.project(self.attend(query, key, value, heads, bias)[0], layer.output)

    # What follows serves the targets; families have no need of it.

    def output(self, name: str, x: Value, shape: Shape) -> None:
        self.graph.output(name, self.as_float32(x), np.float32, shape)

    def as_float32(self, x: Value) -> Value:
        return x if self.float_type is np.float32 else x.cast(np.float32)

    def for_product(self, x: Value) -> Value:
        return x if self.product_type is self.float_type else x.cast(self.product_type)

    def from_product(self, x: Value) -> Value:
        return x if self.product_type is self.float_type else x.cast(self.float_type)

    def lookup(self, name: str, indices: Value) -> Value:
        return self.graph.op("Gather", self.weights[f"{name}.weight"], indices)

    def affine(self, name: str) -> Affine:
        return Affine(self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias"))

    def attention_weights(self, name: str, heads: Heads, size: int) -> AttentionWeights:
        """The four projections, with each head widened to `size` channels by zeros."""

        def widen(array: Floats) -> Floats:
            by_head = array.reshape(heads.count, heads.size, -1)
            padded = np.pad(by_head, ((0, 0), (0, size - heads.size), (0, 0)))
            return padded.reshape(-1, *array.shape[1:])

        query, key, value = (
            Affine(widen(weight), None if bias is None else widen(bias))
            for weight, bias in (self.affine(f"{name}.{part}_proj") for part in "qkv")
        )
        weight, bias = self.affine(f"{name}.{heads.output_name}")
        return AttentionWeights(query, key, value, Affine(widen(weight.T).T, bias))

    def queries_keys_values(self, x: Value, layer: AttentionWeights, heads: Heads) -> list[Value]:
        parts = (layer.query, layer.key, layer.value)
        return [self.split_heads(self.project(x, part), heads) for part in parts]

    def split_heads(self, x: Value, heads: Heads) -> Value:
        """To [batch, heads, time, size]."""
        return x.reshape(0, 0, heads.count, -1).transpose(0, 2, 1, 3)

    def rotation_at(self, positions: Value, heads: Heads) -> Rotation:
        with self.graph.computing_in(np.float32):
            angles = positions.cast(np.float32).unsqueeze(1) * heads.frequencies(heads.size)
        return Rotation(*(self._from_float32(self.graph.op(op, angles)) for op in ("Cos", "Sin")))

    def rotate(self, x: Value, heads: Heads, rotation: Rotation) -> Value:
        channels = np.arange(heads.size, dtype=np.int64)
        cos, sin = (table.take(channels // 2, axis=-1) for table in rotation)
        signs = np.where(channels % 2, 1.0, -1.0)
        return x * cos + x.take(channels ^ 1, axis=-1) * (sin * signs)

    def attend(
        self, query: Value, key: Value, value: Value, heads: Heads, bias: Value | None
    ) -> tuple[Value, Value]:
        """The heads' results side by side, and their weights [batch, heads, queries, keys].

        Keys and values come in the products' type, as the caches hold them.
        """
        scores = self.from_product(
            self.for_product(query * heads.scale) @ key.transpose(0, 1, 3, 2)
        )
        shares = self.graph.op("Softmax", scores + bias if bias else scores)
        attended = self.from_product(self.for_product(shares) @ value)
        return attended.transpose(0, 2, 1, 3).reshape(0, 0, -1), shares

    def project(self, x: Value, layer: Affine) -> Value:
        if not self.quantized:
            return self._in_floats(x, layer)
        if x not in self._rounded:  # Queries, keys and values share one rounding of their input.
            self._rounded[x] = self.graph.op_with_outputs(3, "DynamicQuantizeLinear", x)
        rounded, scale, zero = self._rounded[x]
        weight, scales = quantize.by_row(layer.weight, quantize.SEVEN_BITS)
        # onnxruntime fuses these operators into one.
        sums = self.graph.op("MatMulInteger", rounded, weight.T, zero).cast(np.float32)
        return add_bias(sums * (scale * scales), layer.bias)

    def project_by_position(self, x: Value, layer: Affine) -> Value:
        """Like project, with each position rounded on a scale of its own.

        On one shared scale, the outliers of 200 to 300 in Whisper's feed-forward layers
        round every other position to almost nothing.
        """
        if not self.quantized:
            return self._in_floats(x, layer)
        # The input comes from a GELU, so its peak is positive or too small to matter.
        peaks = self.graph.op("Max", self.graph.op("ReduceMax", x, [-1]), 1.0)
        return add_bias(self.project(x / peaks, Affine(layer.weight, None)) * peaks, layer.bias)

    def project_by_row(self, x: Value, layer: Affine) -> Value:
        """Tokens differ widely in size, so each is brought to one range before it is rounded."""
        if not self.quantized:
            return self._in_floats(x, layer)
        peaks = self.graph.op("ReduceMax", self.graph.op("Abs", x), [-1]) + 1e-12
        product = Layers.project(self, x / peaks, Affine(layer.weight, None))
        return add_bias(product * peaks, layer.bias)

    def _in_floats(self, x: Value, layer: Affine) -> Value:
        weight = layer.weight.T.astype(self.product_type, copy=False)
        return add_bias(self.from_product(self.for_product(x) @ weight), layer.bias)

    def _from_float32(self, x: Value) -> Value:
        return x if self.float_type is np.float32 else x.cast(self.float_type)


def bias_or_zeros(layer: Affine) -> Floats:
    return np.zeros(len(layer.weight), np.float32) if layer.bias is None else layer.bias


def scaled(layer: Affine, scale: float) -> Affine:
    weight, bias = layer
    return Affine(weight * np.float32(scale), None if bias is None else bias * np.float32(scale))


def add_bias(x: Value, bias: Floats | None) -> Value:
    return x if bias is None else x + bias
