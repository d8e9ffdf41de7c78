"""Granite's features: log-mel frames with their deltas, stacked in pairs."""

import numpy as np

from asr_runtime.audio.features import HOP, htk_filters, mel_power
from asr_runtime.support.tensors import Floats

FFT_SIZE = 512
TAPER = np.pad(np.hanning(401)[:-1], (FFT_SIZE - 400) // 2).astype(np.float32)
POWER_FLOOR = np.float32(1e-10)
RANGE = 8  # In powers of ten below the clip's peak.
STACKED = 2


def features(samples: Floats, bands: int, fewest: int) -> Floats:
    """[pairs, 4 * bands]. Audio too short for the `fewest` pairs is followed by silence."""
    pairs = max(-(-(len(samples) // HOP) // STACKED), fewest)
    frames = pairs * STACKED
    samples = np.pad(samples, (0, max((frames - 1) * HOP + 1 - len(samples), 0)))
    power = mel_power(np.pad(samples, FFT_SIZE // 2, "reflect"), TAPER, frames, bands, htk_filters)
    mel = np.log10(np.maximum(power, POWER_FLOOR))
    mel = np.maximum(mel, mel.max() - RANGE) / 4 + 1
    around = np.pad(mel, ((1, 1), (0, 0)), "edge")
    return np.hstack([mel, (around[2:] - around[:-2]) / 2]).reshape(pairs, -1)
