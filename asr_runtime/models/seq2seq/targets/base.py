"""The decoder's layer functions: the tokens going in, the caches, and the scores coming out."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from asr_runtime.engine.graph import quantize
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.layers import Affine, Layers
from asr_runtime.engine.graph.writer import Graph, Shape, Value, writing
from asr_runtime.models.seq2seq.dimensions import Dimensions
from asr_runtime.store.weights import Weights
from asr_runtime.support.tensors import Floats


class Table:
    """A vector for each token, stored once however many layers read it.

    Before rounding, the mean vector is taken out: it is most of each vector's size, and it moves
    all logits alike, which changes no probability.
    """

    def __init__(self, nn: Layers, weight: Floats) -> None:
        self.mean: Floats | None = weight.mean(axis=0) if nn.quantized else None
        self.weight = weight if self.mean is None else np.subtract(weight, self.mean, out=weight)
        self._nn = nn

    @cached_property
    def stored(self) -> list[Value]:
        graph = self._nn.graph
        if self.mean is None:
            return [graph.constant(self.weight.astype(self._nn.product_type, copy=False))]
        values, scales = quantize.by_row(self.weight, quantize.EIGHT_BITS)
        return [graph.constant(values), graph.constant(scales[:, None])]

    def rows(self, tokens: Value) -> Value:
        values, *scales = (part.take(tokens) for part in self.stored)
        return values.cast(np.float32) * scales[0] if scales else self._nn.from_product(values)


class DecoderLayers(Layers, ABC):
    """Writes `decoder_step`. A target supplies the two kinds of attention and their caches."""

    has_fixed_frames = False

    def __init__(self, graph: Graph, weights: Weights, dims: Dimensions, precision: str) -> None:
        super().__init__(graph, weights, precision)
        self.dims = dims
        self.aligning_shares: list[Value] = []
        self._tables: dict[str, Table] = {}

    def embed(self, name: str) -> Value:
        """The embeddings of the tokens going in."""
        table = self._table(name)
        rows = table.rows(self.tokens)
        return rows if table.mean is None else rows + table.mean

    def embed_positions(self, name: str) -> Value:
        return self.lookup(name, self.positions)

    def score(self, x: Value, embedding: str) -> None:
        """End the graph with the logits and the alignment of the positions asked for."""
        scored, table = self.indices("scored", ["scored"]), self.output_table(embedding)
        logits = self.unembed(x.reshape(-1, self.dims.width).take(scored), table)
        self.output("logits", logits, ["scored", len(table.weight)])
        self.output("alignment", self.alignment().take(scored), ["scored", "frames"])

    @abstractmethod
    def cached_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        """Attention to the tokens so far, which adds the new ones to the cache."""

    @abstractmethod
    def cross_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        """Attention to the audio: one span that all rows share, or one for each row."""

    # What follows serves the targets; families have no need of it.

    @classmethod
    def write(
        cls,
        network: Callable[["DecoderLayers"], None],
        dims: Dimensions,
        weights: Weights,
        folder: Path,
        precision: str,
    ) -> None:
        sizes = {"frames": dims.max_frames} if cls.has_fixed_frames else {}
        with writing(folder, "decoder_step", sizes) as graph:
            network(cls(graph, weights, dims, precision))

    @classmethod
    def write_cross_cache(
        cls, nn: Layers, audio: Value, name: str, heads: Heads, layer: int
    ) -> None:
        """Add to `decoder_init` the outputs that one layer's cross_attention reads."""
        weights = nn.attention_weights(name, heads, heads.size)
        shape: Shape = [1, heads.count, "frames", heads.size]
        for kind, part in (("key", weights.key), ("value", weights.value)):
            cache = nn.for_product(nn.split_heads(nn.project(audio, part), heads))
            nn.graph.output(f"present_{kind}_cross_{layer}", cache, nn.product_type, shape)

    def cross_cache(self, heads: Heads, layer: int, spans: int | str) -> list[Value]:
        shape: Shape = [spans, heads.count, "frames", heads.size]
        names = (f"past_{kind}_cross_{layer}" for kind in ("key", "value"))
        return [self.graph.input(name, self.product_type, shape) for name in names]

    @cached_property
    def tokens(self) -> Value:
        return self.indices("input_ids", ["rows", "tokens"])

    @cached_property
    def positions(self) -> Value:
        return self.indices("positions", ["rows", "tokens"])

    @cached_property
    def frame_bias(self) -> Value:
        return self.floats("frame_bias", ["spans", "frames"])

    def output_table_name(self, embedding: str) -> str:
        tied = self.dims.tied_embeddings or "proj_out.weight" not in self.weights
        return embedding if tied else "proj_out"

    def output_table(self, embedding: str) -> Table:
        return self._table(self.output_table_name(embedding))

    def new_table(self, name: str) -> Table:
        return Table(self, self.weights[f"{name}.weight"])

    def unembed(self, x: Value, table: Table) -> Value:
        if self.quantized:
            return self.project(x, Affine(table.weight, None))
        return self.from_product(
            self.graph.op("Gemm", self.for_product(x), *table.stored, transB=1)
        )

    def aligning_heads(self, layer: int) -> list[int]:
        return [head for at, head in self.dims.alignment_heads if at == layer]

    def keep_alignment(self, shares: Value, layer: int) -> None:
        """From one layer's attention weights [spans, heads, positions, frames]."""
        if chosen := self.aligning_heads(layer):
            self.aligning_shares.append(shares.take(chosen, axis=1))

    def alignment(self) -> Value:
        """The aligning heads' mean weights, [positions, frames]."""
        by_head = self.graph.op("Concat", *self.aligning_shares, axis=1)
        mean = self.graph.op("ReduceMean", by_head, [1], keepdims=0)
        frames = self.graph.sizes.get("frames")
        return mean.reshape(-1, frames) if frames else self.graph.op("Flatten", mean, axis=2)

    def by_span(self, x: Value) -> Value:
        """A span's rows become query positions, so that they read one cross-attention cache."""
        return self.graph.op("Reshape", x, self._span_shape)

    def by_row(self, x: Value) -> Value:
        return self.graph.op("Reshape", x, self._row_shape)

    @cached_property
    def _span_shape(self) -> Value:
        spans = self.graph.op("Shape", self.frame_bias, end=1)
        return self.graph.op("Concat", spans, [-1, 0], axis=0)

    @cached_property
    def _row_shape(self) -> Value:
        return self.graph.op("Concat", self.graph.op("Shape", self.tokens), [0], axis=0)

    def _table(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = self.new_table(name)
        return self._tables[name]
