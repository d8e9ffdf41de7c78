"""The two ways to keep self-attention keys and values: in fixed slots, or between two buffers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.sessions.pool import Slab, bytes_for
from asr_runtime.support.tensors import Array


class SlotDecoder(ABC):
    """Reordering and rewinding over a fixed cache. Rows stay in their slots, so only forks copy."""

    def __init__(self) -> None:
        self._slots = [0]  # Where each row lies.
        self._length = 0

    def reorder(self, parents: Sequence[int]) -> None:
        rows, sources = len(parents), [self._slots[parent] for parent in parents]
        free = [slot for slot in range(rows) if slot not in sources]
        self._slots = []
        for source in sources:
            self._slots.append(free.pop() if source in self._slots or source >= rows else source)
            if self._slots[-1] != source:
                self._copy(source, self._slots[-1])

    def rewind(self, length: int) -> None:
        self._length = length
        self.reorder([0])

    @abstractmethod
    def _copy(self, source: int, slot: int) -> None: ...


def copy_row(caches: Mapping[str, Array], source: int, slot: int, length: int) -> None:
    for cache in caches.values():
        cache[slot, ..., :length, :] = cache[source, ..., :length, :]


class CacheForm(NamedTuple):
    """Caches of the shape [rows, heads, length, size]."""

    names: Mapping[str, str]  # Each one's input, and the output that it comes back as.
    heads: Heads
    dtype: str

    def shape(self, rows: int, length: int) -> tuple[int, ...]:
        return rows, self.heads.count, length, self.heads.size

    def layout(self, rows: int, length: int, sides: Sequence[str] = ("",)) -> dict[str, int]:
        size = bytes_for(self.shape(rows, length), self.dtype)
        return {name + side: size for name in self.names for side in sides}

    def views(self, slab: Slab, rows: int, length: int, side: str = "") -> dict[str, Array]:
        shape = self.shape(rows, length)
        return {name: slab.view(name + side, shape, self.dtype) for name in self.names}

    def as_presents(self, views: Mapping[str, Array]) -> dict[str, Array]:
        return {self.names[name]: view for name, view in views.items()}


class SwappingDecoder:
    """Reordering and rewinding, for graphs that return the cache one step longer than they got it.

    They attend to all that they are given, so an oversized cache is silently wrong. Each step
    reads an exact-shape view of one flat buffer and writes another; then the two change roles.
    """

    SIDES = ("/0", "/1")

    def __init__(self, form: CacheForm, slab: Slab) -> None:
        self._form = form
        self._slab = slab
        self._side = 0
        self._views = form.views(slab, 1, 0, self.SIDES[0])
        self.rows = 1
        self.length = 0

    def extend(self, count: int) -> dict[str, Array]:
        """The past and present arrays for a step that adds `count` tokens to each row."""
        pasts = self._swap(self.rows, self.length + count)
        return pasts | self._form.as_presents(self._views)

    def reorder(self, parents: Sequence[int]) -> None:
        self._select(parents, self.length)

    def rewind(self, length: int) -> None:
        self._select([0], length)

    def _select(self, parents: Sequence[int], length: int) -> None:
        """Make row i the first `length` tokens of the present row parents[i]."""
        if length == self.length and list(parents) == list(range(self.rows)):
            return
        for name, old in self._swap(len(parents), length).items():
            for row, parent in enumerate(parents):
                self._views[name][row] = old[parent, :, :length]

    def _swap(self, rows: int, length: int) -> dict[str, Array]:
        old, self._side, self.rows, self.length = self._views, 1 - self._side, rows, length
        self._views = self._form.views(self._slab, rows, length, self.SIDES[self._side])
        return old
