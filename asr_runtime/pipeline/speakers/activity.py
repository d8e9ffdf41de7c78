"""Answers when each speaker talks, for many moments at once."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from asr_runtime.transcript import Turn, merged_turns

Times = NDArray[np.float64]


class Activity:
    """Its answers have a row for each moment, and a column for each of `speakers`."""

    def __init__(self, turns: Iterable[Turn]) -> None:
        edges: dict[str, list[float]] = {}
        for turn in merged_turns(turns, 0.0):
            edges.setdefault(turn.speaker, []).extend((turn.start, turn.end))
        self.speakers = list(edges)
        self._edges = [np.array(own) for own in edges.values()]  # Starts and ends, in turn.
        self.edges: Times = np.concatenate([[], *self._edges])

    def distances(self, moments: Times) -> Times:
        """Seconds to the speaker's nearest turn, which is 0 within one."""
        found = np.empty((len(moments), len(self.speakers)))
        for column, edges in enumerate(self._edges):
            at = np.searchsorted(edges, moments)
            around = np.concatenate([[-np.inf], edges, [np.inf]])
            outside = np.minimum(moments - around[at], around[at + 1] - moments)
            found[:, column] = np.where(at % 2, 0, outside)
        return found

    def seconds_within(self, starts: Times, ends: Times) -> Times:
        found = np.empty((len(starts), len(self.speakers)))
        for column, edges in enumerate(self._edges):
            spoken = np.cumsum(np.diff(edges, prepend=0) * (np.arange(len(edges)) % 2))
            found[:, column] = np.interp(ends, edges, spoken) - np.interp(starts, edges, spoken)
        return found
