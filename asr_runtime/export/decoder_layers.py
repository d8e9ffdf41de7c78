"""The decoder's layer functions: the tokens going in, the caches, and the scores coming out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from asr_runtime.export import quantize
from asr_runtime.export.graph import Graph, Value
from asr_runtime.export.layers import Affine, Layers
from asr_runtime.export.weights import Weights
from asr_runtime.families.base import Family, Heads
from asr_runtime.tensors import Floats


class Table:
    """A vector for each token, stored once however many layers read it.

    Before rounding, the mean vector is taken out: it is most of each vector's size, and it moves
    all logits alike, which changes no probability.
    """

    def __init__(self, graph: Graph, weight: Floats, *, quantized: bool) -> None:
        self.mean: Floats | None = weight.mean(axis=0) if quantized else None
        self.weight = weight if self.mean is None else np.subtract(weight, self.mean, out=weight)
        self._graph = graph

    @cached_property
    def stored(self) -> list[Value]:
        if self.mean is None:
            return [self._graph.constant(self.weight)]
        values, scales = quantize.by_row(self.weight, quantize.EIGHT_BITS)
        return [self._graph.constant(values), self._graph.constant(scales[:, None])]

    def rows(self, tokens: Value) -> Value:
        values, *scales = (part.take(tokens) for part in self.stored)
        return values.cast(np.float32) * scales[0] if scales else values


class DecoderLayers(Layers, ABC):
    """Writes `decoder_step`. A target supplies the two kinds of attention and their caches."""

    def __init__(self, graph: Graph, weights: Weights, family: Family, *, quantized: bool) -> None:
        super().__init__(graph, weights, quantized=quantized)
        self.family = family
        self.tokens = self.indices("input_ids", ["rows", "tokens"])
        self.positions = self.indices("positions", ["rows", "tokens"])
        self._scored = self.indices("scored", ["scored"])
        self.frame_bias = self.floats("frame_bias", ["spans", "frames"])
        self._alignment: list[Value] = []
        self._tables: dict[str, Table] = {}

    def embed(self, name: str) -> Value:
        """The embeddings of the tokens going in."""
        table = self._table(name)
        rows = table.rows(self.tokens)
        return rows if table.mean is None else rows + table.mean

    def score(self, x: Value, embedding: str) -> None:
        """End the graph with the logits and the alignment of the positions asked for."""
        tied = self.family.tied_embeddings or "proj_out.weight" not in self.weights
        table = self._table(embedding if tied else "proj_out")
        logits = self.unembed(x.reshape(-1, self.family.width).take(self._scored), table)
        self.graph.output("logits", logits, np.float32, ["scored", len(table.weight)])

        by_head = self.graph.op("Concat", *self._alignment, axis=1)
        mean = self.graph.op("ReduceMean", by_head, [1], keepdims=0)
        alignment = self.graph.op("Flatten", mean, axis=2).take(self._scored)
        self.graph.output("alignment", alignment, np.float32, ["scored", "frames"])

    @abstractmethod
    def cached_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        """Attention to the tokens so far, which adds the new ones to the cache."""

    @abstractmethod
    def cross_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        """Attention to the audio: one span that all rows share, or one for each row."""

    # What follows serves the targets; families have no need of it.

    @classmethod
    @abstractmethod
    def write_cross_cache(
        cls, nn: Layers, audio: Value, name: str, heads: Heads, layer: int
    ) -> None:
        """Add to `decoder_init` the outputs that one layer's cross_attention reads."""

    def unembed(self, x: Value, table: Table) -> Value:
        if self.quantized:
            return self.project(x, Affine(table.weight, None))
        return self.graph.op("Gemm", x, table.stored[0], transB=1)

    def aligning_heads(self, layer: int) -> list[int]:
        return [head for at, head in self.family.alignment_heads if at == layer]

    def keep_alignment(self, shares: Value, layer: int) -> None:
        """From one layer's attention weights [spans, heads, positions, frames]."""
        if chosen := self.aligning_heads(layer):
            self._alignment.append(shares.take(chosen, axis=1))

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
            weight = self.weights[f"{name}.weight"]
            self._tables[name] = Table(self.graph, weight, quantized=self.quantized)
        return self._tables[name]
