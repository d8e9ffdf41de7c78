"""Predicts an echo: in each frequency bin, a filter over its source's latest frames."""

from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from asr_runtime.audio.channels.crosstalk import spread
from asr_runtime.support.tensors import SAMPLE_RATE, Flags, Floats

Spectra: TypeAlias = NDArray[np.complex64]  # [bins, frames]

SIZE, HOP = 2048, 512
HANN = np.hanning(SIZE + 1)[:-1].astype(np.float32)
BINS = np.arange(SIZE // 2 + 1)
TRIAL_BINS = BINS[32:440:12]  # A few between 250 and 3,400 Hz decide, at a thirtieth of the cost.
PARTS = np.array_split(BINS, 16)  # That are fitted one at a time, to spare memory.
EARLY, TAPS = 1, 14  # Frames before the strongest path, and in all: 0.4 s of the room's ringing.
ROUNDS = 3
LONGEST_DELAY = SAMPLE_RATE // 2
DRIFTS = np.linspace(-250e-6, 250e-6, 1001)  # By which the two devices' clocks may differ.
# In power.
FLOOR = 1e-3  # Of a bin's mean. What is fainter counts as silence.
REMAINS, LATE_REMAINS = 0.2, 0.02  # Of the echo at that time, and of the loudest that is near.
# In frames.
NEARBY, MARGIN = 16, 6


def lined_up(source: Floats, heard: Floats, delay: int) -> tuple[Spectra, Spectra]:
    delayed = np.pad(source, LONGEST_DELAY)[LONGEST_DELAY - delay :][: len(source)]
    ours, theirs = _spectra(delayed), _spectra(heard)
    # A drift turns each bin's phase at a rate of its own, which shows as a peak in its spectrum.
    cross = theirs[TRIAL_BINS] * ours[TRIAL_BINS].conj() / powers_of(theirs[TRIAL_BINS])
    peaks = np.abs(np.fft.fft(cross, size := 1 << (16 * cross.shape[1]).bit_length()))
    places = np.round(np.outer(TRIAL_BINS, DRIFTS) * HOP / SIZE * size).astype(int)
    fits = np.take_along_axis(peaks / (peaks.mean(axis=1, keepdims=True) + 1e-20), places, 1).sum(0)
    drift = DRIFTS[fits == fits.max()].mean()
    angles = np.outer(BINS, np.arange(ours.shape[1]) * (2 * np.pi * drift * HOP / SIZE))
    ours *= np.cos(angles, dtype=np.float32) + 1j * np.sin(angles, dtype=np.float32)
    return ours, theirs


def predicted(source: Spectra, heard: Spectra) -> Spectra:
    return through(fitted_taps(source, heard), source)


def fitted_taps(source: Spectra, heard: Spectra) -> Spectra:
    """Least squares, reweighted to trust the moments in which the near voice is faint."""
    recent, taps = np.ascontiguousarray(_recent(source)), np.zeros((len(source), TAPS, 1), "c8")
    for _ in range(ROUNDS):
        trust = 1 / powers_of(heard, (recent @ taps)[..., 0])
        weighted = (recent.conj() * trust[..., None]).transpose(0, 2, 1)
        normal = (weighted @ recent).astype(np.complex128)
        normal += np.eye(TAPS) * (1e-5 * normal[:, :1, :1].real + 1e-12)
        taps = np.linalg.solve(normal, weighted @ heard[..., None]).astype(np.complex64)
    return taps[..., 0]


def through(taps: Spectra, source: Spectra) -> Spectra:
    echo: Spectra = np.einsum("bft,bt->bf", _recent(source), taps)
    return echo


def _recent(source: Spectra) -> Spectra:
    """[bins, frames, taps]"""
    return sliding_window_view(np.pad(source, ((0, 0), (TAPS - 1 - EARLY, EARLY))), TAPS, axis=1)


def powers_of(heard: Spectra, less: Spectra | int = 0) -> Floats:
    floor = FLOOR * (np.abs(heard) ** 2).mean(axis=1, keepdims=True) + 1e-18
    powers: Floats = np.abs(heard - less) ** 2 + floor
    return powers


def levels_of(spectra: Spectra) -> Floats:
    return np.convolve((np.abs(spectra) ** 2).sum(axis=0), np.ones(3, np.float32), "same")


def is_sounding(spectra: Spectra) -> Flags:
    levels = levels_of(spectra)
    return np.asarray(levels >= 0.1 * levels.mean())


def is_near(rest: Spectra, echo: Spectra) -> Flags:
    levels = levels_of(echo)
    remains = np.maximum(REMAINS * levels, LATE_REMAINS * spread(levels, NEARBY, NEARBY))
    return np.asarray(levels_of(rest) > remains)


def with_margins(frames: Flags) -> Flags:
    return spread(frames.astype(np.float32), MARGIN, MARGIN) > 0


def _spectra(samples: Floats) -> Spectra:
    frames = sliding_window_view(np.pad(samples, SIZE), SIZE)[::HOP]
    return np.fft.rfft(frames * HANN, norm="ortho").T.astype(np.complex64)


def samples_of(spectra: Spectra) -> Floats:
    frames = np.fft.irfft(spectra.T, norm="ortho") * HANN / (HANN @ HANN / HOP)
    samples = np.zeros(len(frames) * HOP + SIZE, np.float32)
    for at in range(0, SIZE, HOP):
        samples[at:][: len(frames) * HOP] += frames[:, at : at + HOP].ravel()
    return samples[SIZE:]
