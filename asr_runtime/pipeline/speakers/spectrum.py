"""What a phrase's average spectrum says. The embedding model is given its sound without that."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr_runtime.audio.conditioner import FRAME
from asr_runtime.support.tensors import SAMPLE_RATE, Array, Floats

BANDS = 32
# In bins. The bands are even on the mel scale, from 60 Hz to 7.6 kHz.
EDGES = np.rint((np.geomspace(760, 8300, BANDS + 1) - 700) * FRAME / SAMPLE_RATE).astype(int)
MIDDLE, TREBLE = slice(32, 100), slice(140, 224)  # 1 to 3.1 kHz, and 4.4 to 7 kHz.
NO_TREBLE = 3e-4  # In power.
FLOOR = 1e-6  # Of the mean power. What lies below it is left by filters and codecs.


def frame_powers(samples: Floats) -> Array:
    """[frames, bins]"""
    frames = sliding_window_view(samples, FRAME)[:: FRAME // 2] * np.hanning(FRAME)
    return np.asarray(np.abs(np.fft.rfft(frames)) ** 2 + 1e-20)


def is_narrowband(powers: Array) -> bool:
    return bool(powers[:, TREBLE].mean() < NO_TREBLE * powers[:, MIDDLE].mean())


def timbre(powers: Array) -> Floats:
    """Each band's log power in the louder half of the frames, whatever their level.

    Within one recording, it follows a person's voice, microphone and seat.
    """
    levels = powers.sum(axis=1)
    loud = powers[levels >= np.median(levels)]
    logs = np.log(loud + FLOOR * loud.mean()).mean(axis=0)
    bands = np.add.reduceat(logs, EDGES)[:-1] / np.diff(EDGES)
    return np.asarray(bands - bands.mean(), np.float32)
