"""Puts what people say at once into turns, since subtitles are read one after another."""

import heapq
from collections.abc import Sequence

from asr_runtime.transcript.writers.breaks import break_cost
from asr_runtime.transcript.writers.units import OVERLAP, Unit

LONGEST_WAIT = 2.0  # Seconds for which an interruption waits for a good place.


def in_turn(segments: Sequence[Sequence[Unit]]) -> list[Unit]:
    """Their times never go back."""
    waiting = sorted((own[0].start, index, 0) for index, own in enumerate(segments))
    units: list[Unit] = []
    while waiting:
        _, index, first = heapq.heappop(waiting)
        own = segments[index]
        last = _giving_way(own, first, waiting[0][0]) if waiting else len(own)
        if last < len(own):
            heapq.heappush(waiting, (own[last].start, index, last))
        for unit in own[first:last]:
            start = max(unit.start, units[-1].start if units else 0.0)
            end = max(unit.end, start, units[-1].end if units else 0.0)
            units.append(unit._replace(start=start, end=end))
    return units


def _giving_way(units: Sequence[Unit], first: int, other_start: float) -> int:
    """The break at which these stop for another voice, or their end."""
    deadline = other_start + LONGEST_WAIT
    if units[-1].end <= deadline + OVERLAP:
        return len(units)
    costs = {}
    for at in range(first + 1, len(units)):
        if units[at].start > other_start:
            costs[at] = break_cost(units[at - 1], units[at])
        if units[at].start > deadline:
            break
    return min(reversed(costs), key=costs.__getitem__, default=len(units))
