"""Chooses the few frames of Whisper's padding that stand for all of it.

Whisper always hears 30 s, and loops if the padding after a short clip is cut off. But the padding
is nearly the same everywhere, so a kept frame can stand for many: it gets log(their number) added
to its attention score. Cost then follows the audio's length.

The exceptions are the attention sinks: some dozens of frames, at places that each model has
learnt, to which a head turns when it has nothing to look at. They only ever stand for each other.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from asr_runtime.tensors import Floats, Ints

WINDOW_FRAMES = 1500
TINY_WIDTH = 384


class Folding(NamedTuple):
    margin: int  # Frames of padding kept whole after the audio.
    stride: int  # Past them, samples thin out to one in this many frames.
    growth: float = 1.2  # From each gap to the next.
    tail: int = 2  # Frames kept whole at the window's end.
    kept_sinks: int = 0


EXACT = Folding(WINDOW_FRAMES, 1)
SPARSE = Folding(margin=8, stride=150, kept_sinks=12)
# Where the sinks are unknown, only a short stride is sure to meet enough of them.
DENSE = Folding(margin=16, stride=17)
# The smallest model is the most sensitive.
TINY_SPARSE = Folding(margin=16, stride=100, growth=1.15, tail=6, kept_sinks=24)
TINY_DENSE = Folding(margin=100, stride=11)


def usual_folding(width: int, *, knows_sinks: bool) -> Folding:
    if width <= TINY_WIDTH:
        return TINY_SPARSE if knows_sinks else TINY_DENSE
    return SPARSE if knows_sinks else DENSE


def fold(audio_frames: int, folding: Folding, sinks: Mapping[int, float]) -> tuple[Ints, Floats]:
    """The positions that remain of the window, and how many frames each stands for."""
    padding = range(audio_frames + folding.margin, WINDOW_FRAMES - folding.tail)
    counts = np.ones(WINDOW_FRAMES, np.float32)
    counts[padding.start : padding.stop] = 0

    present = sorted((frame for frame in sinks if frame in padding), key=lambda f: -sinks[f])
    if kept := present[: folding.kept_sinks]:
        counts[kept] = sum(sinks[f] for f in present) / sum(sinks[f] for f in kept)

    plain = [frame for frame in padding if frame not in sinks]
    start, size = 0, 2.0
    while group := plain[start : start + int(size)]:
        counts[group[(len(group) - 1) // 2]] = len(group)
        start, size = start + len(group), min(size * folding.growth, folding.stride)

    positions = np.flatnonzero(counts).astype(np.int64)
    return positions, counts[positions]
