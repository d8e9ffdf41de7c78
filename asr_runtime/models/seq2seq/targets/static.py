"""The `static` target, for neural engines: fixed shapes, and only operators that they all have.

Nothing is looked up in the graphs. The host reads rows of the tables in `host.safetensors`, turns
hidden states into logits, and writes each new row into the self-attention cache.
"""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.layers import Layers, add_bias
from asr_runtime.engine.graph.writer import Graph, Value, writing
from asr_runtime.models.seq2seq.dimensions import Dimensions
from asr_runtime.models.seq2seq.targets.base import DecoderLayers
from asr_runtime.models.seq2seq.targets.portable import PortableLayers
from asr_runtime.store.weights import Weights
from asr_runtime.support.tensors import MASKED, Array

PREFILL_TOKENS = 256  # Whisper's longest opening has 227.


class StaticEncoder(Layers):
    def conv(
        self, x: Value, name: str, *, stride: int = 1, padding: int = 0, precise: bool = False
    ) -> Value:
        weight, bias = self.affine(name)
        by_channel = self.for_product(x).transpose(0, 2, 1)
        kernel = weight.astype(self.product_type)
        convolved = self.graph.op("Conv", by_channel, kernel, strides=[stride], pads=[padding] * 2)
        return add_bias(self.from_product(convolved.transpose(0, 2, 1)), bias)


class StaticLayers(PortableLayers):
    """With one token it is the step, over a masked cache. With more it is the prefill."""

    has_fixed_frames = True

    def __init__(self, graph: Graph, weights: Weights, dims: Dimensions, precision: str) -> None:
        super().__init__(graph, weights, dims, precision)
        self.host_tables: dict[str, Array] = {}
        self._count = graph.sizes["tokens"]

    @classmethod
    def write(
        cls,
        network: Callable[[DecoderLayers], None],
        dims: Dimensions,
        weights: Weights,
        folder: Path,
        precision: str,
    ) -> None:
        counts = {"decoder_step": 1, "decoder_prefill": min(PREFILL_TOKENS, dims.max_tokens)}
        for name, count in counts.items():
            with writing(folder, name, {"tokens": count, "frames": dims.max_frames}) as graph:
                network(nn := cls(graph, weights, dims, precision))
        save_file(nn.host_tables, folder / "host.safetensors")

    def embed(self, name: str) -> Value:
        return self._from_host("token_embedding", self.weights[f"{name}.weight"])

    def embed_positions(self, name: str) -> Value:
        return self._from_host("position_embedding", self.weights[f"{name}.weight"])

    def by_span(self, x: Value) -> Value:
        return x  # There is one row and one span.

    by_row = by_span

    def score(self, x: Value, embedding: str) -> None:
        if (name := self.output_table_name(embedding)) != embedding:
            self.host_tables["projection"] = self.weights[f"{name}.weight"].astype(
                self.product_type
            )
        self.output("hidden_states", x, [1, "tokens", self.dims.width])
        self.output("alignment", self.alignment(), ["tokens", "frames"])

    def keep_alignment(self, shares: Value, layer: int) -> None:
        for head in self.aligning_heads(layer):
            self.aligning_shares.append(self.graph.op("Slice", shares, [head], [head + 1], [1]))

    @cached_property
    def frame_bias(self) -> Value:
        return self.floats("frame_bias", [1, "frames"])

    def _from_host(self, name: str, table: Array) -> Value:
        self.host_tables[name] = table.astype(self.product_type)
        return self.floats(name, [1, "tokens", table.shape[1]])

    def _append(self, cache: str, new: Value, heads: Heads) -> Value:
        shape = [1, heads.count, self._count, heads.size]
        new = self.graph.output(f"new_{cache}", self.for_product(new), self.product_type, shape)
        if self._count > 1:
            return new
        shape[2] = self.dims.max_tokens
        past = self.graph.input(f"past_{cache}", self.product_type, shape)
        return self.graph.op("Concat", past, new, axis=2)

    def _rotated(self, x: Value, heads: Heads) -> Value:
        quarter_turn = np.kron(np.eye(heads.size // 2), [[0, 1], [-1, 0]])
        cos, sin = self._waves
        return x * cos + (x @ quarter_turn) * sin

    @cached_property
    def _waves(self) -> tuple[Value, Value]:
        heads = self.dims.decoder_heads
        frequencies = heads.frequencies(heads.size).repeat(2)
        angles = np.outer(np.arange(self.dims.max_tokens), frequencies)
        cos = self._from_host("rotary_cos", np.cos(angles))
        return cos, self._from_host("rotary_sin", np.sin(angles))

    @cached_property
    def _mask(self) -> Value:
        if self._count == 1:
            return self.floats("token_mask", [1, self.dims.max_tokens + 1])
        # Padding comes last, so the causal mask hides it too.
        return self.graph.constant(np.triu(np.full((self._count, self._count), MASKED), 1))
