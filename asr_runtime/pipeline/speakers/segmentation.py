"""Who is active within ten seconds, by pyannote's segmentation model."""

from pathlib import Path

import numpy as np

from asr_runtime.engine.sessions.devices import ONE_THREAD
from asr_runtime.engine.sessions.session import Session
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

# In samples.
WINDOW = 10 * SAMPLE_RATE
HOP = 270  # Between frames.
FIRST_CENTRE = 495

FRAME_SECONDS = HOP / SAMPLE_RATE
# The model's classes are sets of a window's three local speakers.
POWERSET = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)


class Segmentation:
    def __init__(self, graph: Path) -> None:
        self._session = Session(graph, ONE_THREAD, spins=False)

    def __call__(self, samples: Floats) -> Floats:
        """The probability that each local speaker is active: [frames, 3]."""
        padded = np.pad(samples, (0, WINDOW - len(samples)))
        (name,) = self._session.inputs  # Names differ between exports.
        log_probs = self._session.run({name: padded[None, None]})[0][0]
        heard = max(-(-(len(samples) - FIRST_CENTRE) // HOP), 0)
        activity: Floats = np.exp(log_probs[:heard]) @ POWERSET
        return activity
