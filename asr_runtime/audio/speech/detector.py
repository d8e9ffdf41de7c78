"""Voice activity: the probability of speech in each frame, from Silero VAD."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr_runtime.audio.conditioner import FRAME
from asr_runtime.audio.speech.reverberation import Dereverberator
from asr_runtime.engine.sessions.session import Session, small_graph
from asr_runtime.support.tensors import Flags, Floats

SPEECH_BEGINS = 0.5  # A probability.
CLEAR_SPEECH = 0.9  # Most frames of real speech are above this, and few of music or a sneeze.
CONTEXT = 64  # Samples before a frame that the network also sees.
FFT_SIZE = 256
FFT_HOP = 128
# Periodic. Only with a norm does numpy's FFT stay in float32, so the window undoes that norm.
HANN = (np.hanning(FFT_SIZE + 1)[:-1] * FFT_SIZE).astype(np.float32)
# Silero misses two fifths of speech at -35 dB, so quiet passages are raised to a usual level.
USUAL_LEVEL = 0.1
MOST_GAIN = 300
LEVEL_FRAMES = 24  # The level is that of the loudest among this many recent frames.
# It also misses most speech that lacks a low fundamental, as on a telephone or in a whisper. So it
# listens a second time, with the bins under 560 Hz filled up from those of 310 to 1,250 Hz.
BASS, MIDDLE, BASS_GAIN = slice(2, 9), slice(5, 20), 1.5
# A bark passes that second hearing too, so it makes nothing clear until it has lasted a while.
UNCLEAR_SPEECH = 0.8
SUSTAINED_FRAMES, RECENT_FRAMES = 26, 40
# In a hall it misses half of distant speech, so a third hearing is of the sound without its
# reverberation. More noise passes that, so it makes nothing clear, and counts only if it has been
# sure of three quarters of a second that the others missed in the last ten.
MISSED_FRAMES, HALL_FRAMES = 24, 300  # Music can reach 19.


@cache
def load_silero() -> Session:
    return small_graph("silero-6.2")


class VoiceDetector:
    """Follows one recording."""

    def __init__(self, *, frame_by_frame: bool = False) -> None:
        """Rounding depends on how many frames run at once, unless they all run by themselves."""
        self._frame_by_frame = frame_by_frame
        self._silero = load_silero()
        # Each hearing is a row. Rows share one reading of the weights.
        shape = self._silero.inputs["hidden"].shape(rows=3)
        self._state = {name: np.zeros(shape, np.float32) for name in ("hidden", "cell")}
        self._dereverberator = Dereverberator()
        self._windows, self._dry_windows = _Windows(), _Windows()
        self._filled, self._missed = _RecentCount(RECENT_FRAMES), _RecentCount(HALL_FRAMES)

    def __call__(self, samples: Floats) -> Floats:
        if not len(samples):
            return samples
        frames = np.pad(samples, (0, -len(samples) % FRAME), "edge")
        batches = frames.reshape(-1, FRAME) if self._frame_by_frame else [frames]
        return np.concatenate([self._run(batch) for batch in batches])

    def _run(self, frames: Floats) -> Floats:
        spectra = _spectra(self._windows(frames))
        dry_spectra = _spectra(self._dry_windows(self._dereverberator(frames)))
        rows = np.stack([spectra, _with_bass(spectra.copy()), _with_bass(dry_spectra)], axis=1)
        heard, *state = self._silero.run({"spectra": rows.reshape(len(rows), 3, -1), **self._state})
        self._state = dict(zip(self._state, state, strict=True))
        plain, filled, dry = heard.T
        is_sustained = self._filled(filled >= SPEECH_BEGINS) >= SUSTAINED_FRAMES
        usual = np.maximum(plain, np.where(is_sustained, filled, filled.clip(0, UNCLEAR_SPEECH)))
        is_hall = self._missed((dry >= CLEAR_SPEECH) & (usual < SPEECH_BEGINS)) >= MISSED_FRAMES
        speech: Floats = np.maximum(usual, dry.clip(0, UNCLEAR_SPEECH) * is_hall)
        return speech


class _Windows:
    """Each frame with its context, at a level that suits the network."""

    def __init__(self) -> None:
        self._context: Floats = np.zeros(CONTEXT, np.float32)
        self._levels: Floats = np.zeros(LEVEL_FRAMES - 1, np.float32)

    def __call__(self, frames: Floats) -> Floats:
        joined = np.concatenate([self._context, frames])
        self._context = joined[-CONTEXT:]
        views = sliding_window_view(joined, CONTEXT + FRAME)[::FRAME]
        windows: Floats = views - views.mean(axis=1, keepdims=True)  # Removes any DC offset.

        levels = np.concatenate([self._levels, np.sqrt((windows * windows).mean(axis=1))])
        self._levels = levels[-(LEVEL_FRAMES - 1) :]
        recent = sliding_window_view(levels, LEVEL_FRAMES).max(axis=1)
        # Sound beyond full scale is brought down as well.
        wanted = np.clip(recent, USUAL_LEVEL, 1)
        windows *= np.minimum(wanted / np.maximum(recent, 1e-9), MOST_GAIN)[:, None]
        return windows


class _RecentCount:
    """For each frame, how many of the latest frames had their flag set."""

    def __init__(self, frames: int) -> None:
        self._earlier: Flags = np.zeros(frames - 1, bool)

    def __call__(self, flags: Flags) -> Floats:
        joined = np.concatenate([self._earlier, flags])
        self._earlier = joined[len(flags) :]
        return np.convolve(joined, np.ones(len(self._earlier) + 1, np.float32), "valid")


def _spectra(windows: Floats) -> Floats:
    """Magnitudes [windows, pieces, bins], with each window's end mirrored as in training."""
    mirrored = np.concatenate([windows, windows[:, -2 : -2 - CONTEXT : -1]], axis=1)
    pieces = sliding_window_view(mirrored, FFT_SIZE, axis=1)[:, ::FFT_HOP]
    magnitudes: Floats = np.abs(np.fft.rfft(pieces * HANN, norm="forward"))
    return magnitudes


def _with_bass(spectra: Floats) -> Floats:
    middle = np.sqrt((spectra[..., MIDDLE] ** 2).mean(axis=-1, keepdims=True))
    spectra[..., BASS] = np.maximum(spectra[..., BASS], BASS_GAIN * middle)
    return spectra
