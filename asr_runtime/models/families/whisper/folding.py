"""Chooses the frames of Whisper's window that stand for all of it.

Whisper always hears 30 s, and loops if the padding after a short clip is cut off. But the padding
is nearly the same everywhere, so a kept frame can stand for many: it gets log(their number) added
to its attention score. Cost then follows the audio's length.

The exceptions are its attention sinks, which only ever stand for each other.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from asr_runtime.support.tensors import Floats, Ints

WINDOW_FRAMES = 1500
TINY_WIDTH, SMALL_WIDTH = 384, 768
BRIEF_SECONDS = 3.0
# A pause lies 30 dB below the loud frames, so a noisy recording has none.
QUIET = 0.03
LOUD_QUANTILE = 0.95
PAUSE_EDGE = 2  # Frames kept whole beside any sound.

Counts: TypeAlias = Iterator[tuple[int, float]]


class Folding(NamedTuple):
    margin: int  # Frames of padding kept whole after the audio.
    stride: int  # Past them, samples thin out to one in this many frames.
    growth: float = 1.2  # From each gap to the next.
    tail: int = 2  # Frames kept whole at the window's end.
    kept_sinks: int = 0
    # Whether every other frame of a pause stands for two. One in three doubles the error.
    halves_pauses: bool = False


EXACT = Folding(WINDOW_FRAMES, 1)
SPARSE = Folding(margin=8, stride=150, kept_sinks=12, halves_pauses=True)
BRIEF = SPARSE._replace(margin=16, growth=1.1)  # With little speech, the padding counts for more.
# Where the sinks are unknown, only a short stride is sure to meet enough of them.
DENSE = Folding(margin=16, stride=17)
# The smallest model is the most sensitive.
TINY_SPARSE = Folding(margin=16, stride=100, growth=1.15, tail=6, kept_sinks=24)
TINY_DENSE = Folding(margin=100, stride=11)
# Wider models need every sink: with the strongest 12, large-v3-turbo strays ten times as far.
CAREFUL = Folding(margin=40, stride=12, growth=1.15, tail=10, kept_sinks=WINDOW_FRAMES)
CLOSE = Folding(margin=50, stride=6, tail=10, kept_sinks=WINDOW_FRAMES)

FOLDINGS = ("usual", "careful", "close", "exact")


def named_folding(name: str, width: int, seconds: float, *, knows_sinks: bool) -> Folding:
    if name == "exact":
        return EXACT
    is_usual = name == "usual" and width <= SMALL_WIDTH
    if not is_usual:
        return CAREFUL if knows_sinks and name != "close" else CLOSE
    if width <= TINY_WIDTH:
        return TINY_SPARSE if knows_sinks else TINY_DENSE
    if not knows_sinks:
        return DENSE
    return BRIEF if seconds < BRIEF_SECONDS else SPARSE


def fold(levels: Floats, folding: Folding, sinks: Mapping[int, float]) -> tuple[Ints, Floats]:
    """The positions that remain of the window, and how many frames each stands for.

    `levels` has the loudness of each frame of audio.
    """
    counts = np.ones(WINDOW_FRAMES, np.float32)
    padding = range(len(levels) + folding.margin, WINDOW_FRAMES - folding.tail)
    counts[padding.start : padding.stop] = 0
    for frame, count in _sink_counts(padding, folding, sinks):
        counts[frame] = count
    for frame, count in _sample_counts(padding, folding, sinks):
        counts[frame] = count
    if folding.halves_pauses:
        pairs = _quiet_pairs(levels)
        counts[pairs], counts[pairs + 1] = 2, 0
    positions = np.flatnonzero(counts).astype(np.int64)
    return positions, counts[positions]


def _sink_counts(padding: range, folding: Folding, sinks: Mapping[int, float]) -> Counts:
    """The strongest sinks, weighted to draw as much attention as all of them would."""
    present = sorted((frame for frame in sinks if frame in padding), key=lambda f: -sinks[f])
    kept = present[: folding.kept_sinks]
    whole, part = (sum(sinks[frame] for frame in frames) for frames in (present, kept))
    return ((frame, whole / part) for frame in kept)


def _sample_counts(padding: range, folding: Folding, sinks: Mapping[int, float]) -> Counts:
    """The middle frame of each run. Padding matters most next to the audio, so the runs grow."""
    plain = [frame for frame in padding if frame not in sinks]
    start, size = 0, 2.0
    while run := plain[start : start + int(size)]:
        yield run[(len(run) - 1) // 2], len(run)
        start, size = start + len(run), min(size * folding.growth, folding.stride)


def _quiet_pairs(levels: Floats) -> Ints:
    """The first frames of the pairs that lie well inside a pause."""
    is_loud = levels >= QUIET * np.quantile(levels, LOUD_QUANTILE)
    # The audio's own ends count as loud, since the convolutions make edges of them.
    near_sound = np.convolve(
        np.pad(is_loud, PAUSE_EDGE, constant_values=True), np.ones(2 * PAUSE_EDGE + 1), "valid"
    )
    return 2 * np.flatnonzero(near_sound[:-1:2] + near_sound[1::2] == 0)
