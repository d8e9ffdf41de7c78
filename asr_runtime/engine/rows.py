"""Bookkeeping that several adapters share."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from asr_runtime.engine.protocol import Step
from asr_runtime.tensors import Array


def reassign(
    slots: Sequence[int], parents: Sequence[int], copy: Callable[[int, int], None]
) -> list[int]:
    """Where each row lies after a reordering. Rows stay put, so only forks are copied.

    `copy` is called with a slot and the slot that takes its contents.
    """
    rows = len(parents)
    sources = [slots[parent] for parent in parents]
    free = [slot for slot in range(rows) if slot not in sources]
    assigned: list[int] = []
    for source in sources:
        assigned.append(free.pop() if source in assigned or source >= rows else source)
        if assigned[-1] != source:
            copy(source, assigned[-1])
    return assigned


def copy_row(caches: Mapping[str, Array], source: int, slot: int, length: int) -> None:
    for cache in caches.values():
        cache[slot, ..., :length, :] = cache[source, ..., :length, :]


def advance_in_pieces(
    advance: Callable[..., Step], tokens: Sequence[int], scored: int, first: int, later: int = 1
) -> Step:
    """For graphs that take at most `first` tokens of a row in this call, and `later` after it."""
    steps = []
    for start, end in pairwise([0, *range(first, len(tokens), later), len(tokens)]):
        wanted = min(end - (len(tokens) - scored), end - start)
        step = advance([tokens[start:end]], scored=max(wanted, 1))
        if wanted > 0:
            steps.append(step.copy())
    return Step.joined(steps)
