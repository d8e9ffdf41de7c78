"""Places words in time by dynamic time warping over the decoder's cross-attention."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise

import numpy as np

from asr_runtime.support.tensors import Array, Floats

ATTENTION_FLOOR = 1e-4
CROWDING_COST = 1e3  # Two tokens share a frame only where there are too few frames.
# Attention moves on before a word has ended, and the longer the word the earlier.
EARLY_SHARE = 0.2
MOST_EARLY = 0.12
# Warping gives every moment to some word, even an "uh" that was not written or a phrase that was
# skipped. So a word keeps only the seconds within reach of where its attention is strong.
FIRST_SHARE, LAST_SHARE = 0.2, 0.9
REACH_BEFORE, REACH_AFTER = 0.1, 0.6
SHORTEST_GAP = 0.25


def word_times(
    attention: Floats, words: Sequence[Sequence[int]], frame_seconds: float
) -> list[tuple[float, float]]:
    """When each word starts and ends.

    `attention` [tokens + 1, frames] ends with the end token's, and `words` lists each word's rows.
    """
    attention = attention[[*chain.from_iterable(words), -1]]
    starts = _warp(np.log(attention + ATTENTION_FLOOR, dtype=np.float64))
    firsts = [0, *accumulate(map(len, words))]
    edges = starts[firsts] * frame_seconds
    edges[1:] += np.minimum(np.diff(edges) * EARLY_SHARE, MOST_EARLY)
    edges = np.maximum.accumulate(edges)
    # Some frames draw every token's attention, which says nothing about time.
    focus = np.maximum(attention - np.median(attention, axis=0), 0) ** 2

    def reached(row: int, share: float) -> float:
        mass = np.cumsum(focus[row, starts[row] : starts[row + 1] + 1])
        return float(starts[row] + np.searchsorted(mass, share * mass[-1])) * frame_seconds

    times = []
    for (first, last), (start, end) in zip(pairwise(firsts), pairwise(edges.tolist()), strict=True):
        onset = min(reached(first, FIRST_SHARE) - REACH_BEFORE, end)
        start = onset if onset - start >= SHORTEST_GAP else start
        times.append((start, min(end, max(reached(last - 1, LAST_SHARE), start) + REACH_AFTER)))
    return times


def _warp(scores: Array) -> Array:
    """The frame at which each row takes over, on the path through all rows with the best sum."""
    frames = np.arange(scores.shape[1])
    entering = np.where(frames == 0, 0.0, -np.inf)  # The best sum that lets a row begin there.
    entries = []
    for row in scores:
        # Staying in a row adds a run of scores, so prefix sums solve a whole row at once.
        sums = np.cumsum(row)
        offers = entering - (sums - row)
        best = np.maximum.accumulate(offers)
        entries.append(np.maximum.accumulate(np.where(offers == best, frames, 0)))
        totals = best + sums
        entering = np.maximum(np.append([-np.inf], totals[:-1]), totals - CROWDING_COST)
    starts = [len(frames)]
    for entry in reversed(entries):
        starts.append(entry[max(starts[-1] - 1, 0)])
    return np.array(starts[:0:-1])
