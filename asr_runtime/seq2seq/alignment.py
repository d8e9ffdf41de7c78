"""Places words in time by dynamic time warping over the decoder's cross-attention."""

from collections.abc import Sequence
from itertools import accumulate, chain

import numpy as np

from asr_runtime.tensors import Array, Floats

ATTENTION_FLOOR = 1e-4
CROWDING_COST = 1e3  # Two tokens share a frame only where there are too few frames.
# Attention moves on before a word has ended, and the longer the word the earlier.
EARLY_SHARE = 0.2
MOST_EARLY = 0.12


def word_edges(
    attention: Floats, words: Sequence[Sequence[int]], frame_seconds: float
) -> list[float]:
    """When each word starts and the last one ends.

    `attention` [tokens + 1, frames] ends with the end token's, and `words` lists each word's rows.
    """
    rows = [*chain.from_iterable(words), -1]
    starts = _warp(np.log(attention[rows] + ATTENTION_FLOOR, dtype=np.float64))
    edges = starts[[0, *accumulate(map(len, words))]] * frame_seconds
    edges[1:] += np.minimum(np.diff(edges) * EARLY_SHARE, MOST_EARLY)
    return [float(edge) for edge in np.maximum.accumulate(edges)]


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
        entering = np.maximum(np.append(-np.inf, totals[:-1]), totals - CROWDING_COST)
    starts = [len(frames)]
    for entry in reversed(entries):
        starts.append(entry[max(starts[-1] - 1, 0)])
    return np.array(starts[:0:-1])
