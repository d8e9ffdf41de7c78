"""Whisper's log-mel features, for the frames of its window that folding keeps."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr_runtime.families.whisper.folding import WINDOW_FRAMES, Folding, fold
from asr_runtime.seq2seq.family import Window
from asr_runtime.tensors import SAMPLE_RATE, Floats

FFT_SIZE = 400
HOP = 160
HANN = np.hanning(FFT_SIZE + 1)[:-1].astype(np.float32)  # Periodic.
FRAME_SAMPLES = 2 * HOP  # The second convolution halves the rate.
DYNAMIC_RANGE = 8.0  # In powers of ten.
# Frames after the audio before the convolutions' output is constant, plus the window's last.
SETTLING_FRAMES = 4
PRODUCT_FRAMES = 8  # A larger product would wake BLAS threads, which then spin on our cores.
FFT_FRAMES = 256  # So that the spectra stay in the processor's cache.


def log_mel(samples: Floats, frames: int, bands: int) -> Floats:
    """Features [frames, bands] of the samples followed by zeros."""
    whole = frames + -frames % PRODUCT_FRAMES
    padded = np.zeros(frames * HOP, np.float32)
    padded[: len(samples)] = samples
    padded = np.pad(np.pad(padded, FFT_SIZE // 2, "reflect"), (0, (whole - frames) * HOP))
    pieces = sliding_window_view(padded, FFT_SIZE)[::HOP][:whole]
    starts = range(0, whole, FFT_FRAMES)
    powers = np.concatenate([_mel_power(pieces[at : at + FFT_FRAMES], bands) for at in starts])
    mel = np.log10(np.maximum(powers[:frames], 1e-10))
    features: Floats = (np.maximum(mel, mel.max() - DYNAMIC_RANGE) + 4) / 4
    return features


def _mel_power(pieces: Floats, bands: int) -> Floats:
    # Only with a norm does numpy stay in float32; the filters undo it.
    spectrum = np.fft.rfft(pieces * HANN, norm="forward")
    power = np.square(np.abs(spectrum)).reshape(-1, PRODUCT_FRAMES, FFT_SIZE // 2 + 1)
    summed: Floats = (power @ _mel_filters(bands)).reshape(-1, bands)
    return summed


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


@cache
def _mel_filters(bands: int) -> Floats:
    """Slaney's triangular filters [bins, bands]."""
    # The scale is linear up to 1 kHz (15 mel) and logarithmic above.
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * log_step))[:, None]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE)
    slopes = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    filters = np.maximum(slopes, 0) * 2 / (high - low) * FFT_SIZE**2
    return np.ascontiguousarray(filters.T, np.float32)
