"""Parakeet's log-mel features, with each band normalised over the clip."""

import numpy as np

from asr_runtime.audio.features import HOP, mel_power
from asr_runtime.support.tensors import Floats

PRE_EMPHASIS = 0.97
FFT_SIZE = 512
TAPER = np.pad(np.hanning(400), (FFT_SIZE - 400) // 2).astype(np.float32)
POWER_FLOOR = np.float32(2**-24)
DEVIATION_FLOOR = 1e-5
FEWEST_FRAMES = 2  # A deviation needs two.


def log_mel(samples: Floats, bands: int) -> Floats:
    samples = np.pad(samples, (0, max(FEWEST_FRAMES * HOP - len(samples), 0)))
    emphasised = samples.copy()
    emphasised[1:] -= np.float32(PRE_EMPHASIS) * samples[:-1]
    power = mel_power(np.pad(emphasised, FFT_SIZE // 2), TAPER, len(samples) // HOP, bands)
    mel = np.log(power + POWER_FLOOR)
    features: Floats = (mel - mel.mean(axis=0)) / (mel.std(axis=0, ddof=1) + DEVIATION_FLOOR)
    return features
