"""Mel spectra, which the families' front ends share."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr_runtime.support.tensors import SAMPLE_RATE, Array, Floats

HOP = 160
PRODUCT_FRAMES = 8  # A larger product would wake BLAS threads, which then spin on our cores.
FFT_FRAMES = 256  # So that the spectra stay in the processor's cache.


@cache
def slaney_filters(bands: int, size: int) -> Floats:
    """[bins, bands], of equal area."""
    # The scale is linear up to 1 kHz (15 mel) and logarithmic above.
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * log_step))[:, None]
    filters = _triangles(edges, size) * 2 / (edges[2:] - edges[:-2]) * size**2
    return np.ascontiguousarray(filters.T, np.float32)


@cache
def htk_filters(bands: int, size: int) -> Floats:
    """[bins, bands], of equal height."""
    edges = 700 * (np.geomspace(1, 1 + SAMPLE_RATE / 2 / 700, bands + 2)[:, None] - 1)
    return np.ascontiguousarray(_triangles(edges, size).T * size**2, np.float32)


def _triangles(edges: Array, size: int) -> Array:
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    slopes = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    triangles: Array = np.maximum(slopes, 0)
    return triangles


def mel_power(
    padded: Floats,
    taper: Floats,
    frames: int,
    bands: int,
    filters: Callable[[int, int], Floats] = slaney_filters,
) -> Floats:
    """[frames, bands], from samples that begin half a window before the first frame's centre."""
    whole = frames + -frames % PRODUCT_FRAMES
    padded = np.pad(padded, (0, (whole - frames) * HOP))
    pieces = sliding_window_view(padded, len(taper))[::HOP][:whole]
    powers = []
    for start in range(0, whole, FFT_FRAMES):
        # Only with a norm does numpy stay in float32; the filters undo it.
        spectrum = np.fft.rfft(pieces[start : start + FFT_FRAMES] * taper, norm="forward")
        power = np.square(np.abs(spectrum)).reshape(-1, PRODUCT_FRAMES, len(taper) // 2 + 1)
        powers.append((power @ filters(bands, len(taper))).reshape(-1, bands))
    return np.concatenate(powers)[:frames]
