"""Places words in time by dynamic time warping over the decoder's cross-attention."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise

import numpy as np

from asr_runtime.tensors import Array, Floats

Interval = tuple[float, float]

ATTENTION_FLOOR = 1e-4
CROWDING_COST = 1e3  # Two tokens share a frame only where there are too few frames.
# Attention moves on before a word has ended, and the longer the word the earlier.
EARLY_SHARE = 0.2
MOST_EARLY = 0.12
SHORTEST_WORD = 0.04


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


def even_edges(lengths: Sequence[int], speech: Sequence[Interval]) -> list[float]:
    """Without attention, the time of speech is shared out by the words' lengths."""
    spoken = np.cumsum([0, *(end - start for start, end in speech)])
    shares = np.cumsum([0, *lengths]) / max(sum(lengths), 1) * spoken[-1]
    return [float(edge) for edge in np.interp(shares, np.repeat(spoken, 2)[1:-1], np.ravel(speech))]


def on_speech(
    edges: Sequence[float], speech: Sequence[Interval], pulls: Sequence[float]
) -> list[Interval]:
    """Each word's start and end, once every pause has been given to the nearest edge.

    `pulls` says for each edge how many seconds nearer it counts than it is.
    """
    first, last = speech[0][0], speech[-1][1]
    silences = [(-np.inf, first), *((a[1], b[0]) for a, b in pairwise(speech)), (last, np.inf)]
    times = np.clip(edges, first, last)
    gaps: dict[int, Interval] = {}
    for start, end in silences:
        distances = np.maximum(np.maximum(start - times, times - end), 0) - pulls
        index = 0 if start < first else len(times) - 1 if end > last else int(distances.argmin())
        gaps[index] = (gaps.get(index, (start,))[0], end)
    around = [gaps.get(index, (time, time)) for index, time in enumerate(times.tolist())]

    words: list[Interval] = []
    for remaining, (before, after) in zip(
        range(len(times) - 1, 0, -1), pairwise(around), strict=True
    ):
        # Words that the warping crowded together still get a moment each, in order.
        earliest = words[-1][1] if words else first
        start = max(min(before[1], last - remaining * SHORTEST_WORD), earliest)
        end = max(min(after[0], last - (remaining - 1) * SHORTEST_WORD), start + SHORTEST_WORD)
        words.append((min(start, last), min(end, last)))
    return words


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
