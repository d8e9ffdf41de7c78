"""A self-attention cache for graphs that return it one step longer than they got it.

Such graphs attend to all that they are given, so an oversized cache is silently wrong. Each step
reads an exact-shape view of one flat buffer and writes another; then the two change roles.
"""

from collections.abc import Sequence

from asr_runtime.engine.graphs import Graphs
from asr_runtime.engine.pool import Slab, bytes_for
from asr_runtime.tensors import Array


def swapping_layout(graphs: Graphs, rows: int, max_tokens: int) -> dict[str, int]:
    return {
        f"{cache}/{side}": bytes_for(_shape(graphs, cache, rows, max_tokens))
        for cache in graphs.self_caches
        for side in (0, 1)
    }


class SwappingCache:
    def __init__(self, graphs: Graphs, slab: Slab) -> None:
        self._graphs = graphs
        self._names = graphs.self_caches
        self._slab = slab
        self._side = 0
        self.rows = 1
        self.length = 0

    def extend(self, count: int) -> dict[str, Array]:
        """The `past_*` and `present_*` arrays for a step that adds `count` tokens to each row."""
        pasts, presents = self._swap(self.rows, self.length + count)
        arrays = {f"past_{name}": past for name, past in pasts.items()}
        return arrays | {f"present_{name}": present for name, present in presents.items()}

    def select(self, parents: Sequence[int], length: int) -> None:
        """Make row i the first `length` tokens of the present row parents[i]."""
        if length == self.length and list(parents) == list(range(self.rows)):
            return
        old, new = self._swap(len(parents), length)
        for name in self._names:
            for row, parent in enumerate(parents):
                new[name][row] = old[name][parent, :, :length]

    def _swap(self, rows: int, length: int) -> tuple[dict[str, Array], dict[str, Array]]:
        old = self._views()
        self._side, self.rows, self.length = 1 - self._side, rows, length
        return old, self._views()

    def _views(self) -> dict[str, Array]:
        return {
            name: self._slab.view(
                f"{name}/{self._side}", _shape(self._graphs, name, self.rows, self.length)
            )
            for name in self._names
        }


def _shape(graphs: Graphs, cache: str, rows: int, length: int) -> tuple[int, ...]:
    return graphs.decoder_step.inputs[f"past_{cache}"].cache_shape(rows, length)
