"""Finds Whisper's attention sinks: the frames to which a head turns with nothing to look at.

Each model has learnt its own places for them, and they hardly depend on the audio.
"""

import numpy as np

from asr_runtime.errors import ModelError
from asr_runtime.models.families.whisper.folding import WINDOW_FRAMES
from asr_runtime.support.tensors import Floats

PROMINENCE = 4  # A sink draws this many times the attention of the usual frame around it.
STRETCH_FRAMES = 100
EDGE_FRAMES = 2  # A window's ends draw attention in any model, and folding always keeps them.
# Of the attention to the window's later half, which is padding for most spans.
LEAST_SHARE = 0.2


def find_sinks(attention: Floats) -> dict[int, float]:
    """Each one's frame and share of the attention to a silent window; none unless clear."""
    if len(attention) != WINDOW_FRAMES:
        raise ModelError(
            f"attention.json has {len(attention):,} frames, not {WINDOW_FRAMES:,}; "
            "export the model again"
        )
    usual = np.sort(attention.reshape(-1, STRETCH_FRAMES))[:, STRETCH_FRAMES // 2]
    is_sink = attention > PROMINENCE * usual.repeat(STRETCH_FRAMES)
    is_sink[:EDGE_FRAMES] = is_sink[-EDGE_FRAMES:] = False
    late = slice(WINDOW_FRAMES // 2, -EDGE_FRAMES)
    if attention[late][is_sink[late]].sum() <= LEAST_SHARE * attention[late].sum():
        return {}
    return {int(frame): float(attention[frame]) for frame in np.flatnonzero(is_sink)}
