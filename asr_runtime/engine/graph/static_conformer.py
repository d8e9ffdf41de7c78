"""A conformer in fixed shapes, for neural engines. A mask hides the padding."""

from asr_runtime.engine.graph.conformer import ConformerLayers
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.writer import Graph, Value
from asr_runtime.store.weights import Weights
from asr_runtime.support.tensors import MASKED


class StaticConformer(ConformerLayers):
    """For a network of block attention, whose frames make whole blocks at each of its rates."""

    def __init__(self, graph: Graph, weights: Weights, precision: str) -> None:
        super().__init__(graph, weights, precision)
        # These two follow the rate as it is halved.
        self._frames = graph.sizes["feature_frames"]
        self._mask = self.floats("feature_mask", [1, "feature_frames", 1])

    def depthwise_conv(self, x: Value, name: str, batch_norm: str, stride: int = 1) -> Value:
        return super().depthwise_conv(x * self._mask, name, batch_norm, stride)

    def add_to_halved(self, x: Value, strided: Value) -> Value:
        self._frames //= 2
        self._mask = self._every_other(self._mask, 1)
        return (self._every_other(x, 0) + self._every_other(x, 1)) * 0.5 + strided

    def block_attention(self, x: Value, name: str, heads: Heads, block: int) -> Value:
        layer, blocks = self.attention_weights(name, heads, heads.size), self._frames // block
        query, key, value = self.queries_keys_values(x.reshape(blocks, block, -1), layer, heads)
        table = self._learnt_distances(name, heads, block)[0].T.astype(self.product_type)
        scores = self.from_product(self.for_product(query) @ table)
        # Each row must begin one place earlier than the row above. Rows one shorter do that.
        flat = self.graph.op(
            "Slice", scores.reshape(blocks, heads.count, -1), [block - 1], [-1], [2]
        )
        bias = self.graph.op(
            "Slice", flat.reshape(blocks, heads.count, block, -1), [0], [block], [3]
        )
        bias += (self._mask.reshape(blocks, 1, 1, block) - 1.0) * -MASKED
        key, value = self.for_product(key), self.for_product(value)
        attended, _ = self.attend(query, key, value, heads, bias)
        return self.project(attended.reshape(1, self._frames, -1), layer.output)
