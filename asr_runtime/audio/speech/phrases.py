"""Divides speech at its pauses, where language or speaker may change. All places are frames."""

from itertools import pairwise

import numpy as np

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.audio.speech.spans import Span, runs
from asr_runtime.support.tensors import Flags

SHORTEST_PAUSE = 5  # Frames.
# In seconds.
SHORTEST_PHRASE = 1.5  # Of speech. Less says little of its language.
LONGEST_BREATH = 0.9  # A longer pause seldom falls within a sentence.


def between_pauses(voiced: Flags, shortest_pause: int) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for first, last in runs(voiced):
        is_near = joined and first - joined[-1][1] < shortest_pause
        joined.append((joined.pop()[0] if is_near else first, last))
    return joined


def phrases_of(span: Span) -> list[tuple[int, int]]:
    cuts = [0]
    for first, last in runs(~span.voiced):
        shorter = min(span.voiced[cuts[-1] : first].sum(), span.voiced[last:].sum())
        if last - first >= SHORTEST_PAUSE and shorter * FRAME_SECONDS >= SHORTEST_PHRASE:
            cuts.append((first + last) // 2)
    return list(pairwise([*cuts, len(span.voiced)]))


def at_long_pauses(span: Span, first: int, last: int) -> list[tuple[int, int]]:
    """However brief, what such a pause sets apart may be another person's."""
    middles = ((a + b) // 2 for a, b in runs(~span.voiced) if first < a and b < last)
    return list(pairwise([first, *(at for at in middles if is_long_pause(span, at)), last]))


def is_long_pause(span: Span, frame: int) -> bool:
    """In the recording, of which a joined span leaves some out. There is speech on both sides."""
    voiced = np.flatnonzero(span.voiced)
    edges = (voiced[voiced < frame][-1], voiced[voiced >= frame][0])
    before, after = (span.time_at((int(edge) + 0.5) * FRAME_SECONDS) for edge in edges)
    return after - before > LONGEST_BREATH
