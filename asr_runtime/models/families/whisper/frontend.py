"""Whisper's log-mel features, for the frames of its window that folding keeps."""

from collections.abc import Mapping

import numpy as np

from asr_runtime.audio.features import HOP, mel_power
from asr_runtime.models.families.whisper.folding import WINDOW_FRAMES, Folding, fold
from asr_runtime.models.seq2seq.family import Window
from asr_runtime.support.tensors import Floats

FFT_SIZE = 400
HANN = np.hanning(FFT_SIZE + 1)[:-1].astype(np.float32)  # Periodic.
FRAME_SAMPLES = 2 * HOP  # The second convolution halves the rate.
DYNAMIC_RANGE = 8.0  # In powers of ten.
# Frames after the audio before the convolutions' output is constant, plus the window's last.
SETTLING_FRAMES = 4


def log_mel(samples: Floats, frames: int, bands: int) -> Floats:
    """Features [frames, bands] of the samples followed by zeros."""
    padded = np.pad(np.pad(samples, (0, frames * HOP - len(samples))), FFT_SIZE // 2, "reflect")
    mel = np.log10(np.maximum(mel_power(padded, HANN, frames, bands), 1e-10))
    features: Floats = (np.maximum(mel, mel.max() - DYNAMIC_RANGE) + 4) / 4
    return features


def window(samples: Floats, bands: int, folding: Folding, sinks: Mapping[int, float]) -> Window:
    frames = np.pad(samples, (0, -len(samples) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES)
    positions, counts = fold(frames.std(axis=1), folding, sinks)
    computed = min(len(frames) + SETTLING_FRAMES, WINDOW_FRAMES)
    # The convolutions run only until their output is constant; the window's edge differs again.
    rows = np.minimum(positions, computed - 2)
    rows[-1] = computed - 1
    bias = np.log(counts)
    inputs = {
        "features": log_mel(samples, 2 * computed, bands)[None],
        "feature_rows": rows,
        "positions": positions,
        "frame_bias": bias,
    }
    stand_ins = np.searchsorted(positions, np.arange(len(frames)), "right") - 1
    exact = len(positions) == WINDOW_FRAMES
    return Window(inputs=inputs, frame_bias=bias, stand_ins=stand_ins, exact=exact)
