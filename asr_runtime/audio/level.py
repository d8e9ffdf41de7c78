"""Brings a span to a level that the models were trained on."""

import numpy as np

from asr_runtime.tensors import Floats

# Ordinary recordings lie within these bounds and reach the model untouched.
LARGEST_OFFSET = 0.05  # As a share of the peak.
ORDINARY_PEAKS = (0.05, 1.5)
USUAL_PEAK = 0.3
# Below one step of 24-bit audio there is nothing to raise.
SILENT_PEAK = 2.0**-23


def is_silent(samples: Floats) -> bool:
    return not len(samples) or float(np.ptp(samples)) < SILENT_PEAK


def levelled(samples: Floats) -> Floats:
    offset = samples.mean()
    peak = float(np.abs(samples - offset).max())
    if abs(offset) > LARGEST_OFFSET * peak:
        samples = samples - offset
    if peak and not ORDINARY_PEAKS[0] <= peak <= ORDINARY_PEAKS[1]:
        samples = samples * np.float32(USUAL_PEAK / peak)
    return samples
