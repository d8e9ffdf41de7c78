"""Voice activity: the probability of speech in each frame, from Silero VAD."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr_runtime.audio.conditioner import FRAME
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
        shape = self._silero.inputs["hidden"].shape(rows=2)
        self._state = {name: np.zeros(shape, np.float32) for name in ("hidden", "cell")}
        self._recent: Flags = np.zeros(RECENT_FRAMES - 1, bool)
        self._context: Floats = np.zeros(CONTEXT, np.float32)
        self._levels: Floats = np.zeros(LEVEL_FRAMES - 1, np.float32)

    def __call__(self, samples: Floats) -> Floats:
        if not len(samples):
            return samples
        joined = np.concatenate(
            [self._context, np.pad(samples, (0, -len(samples) % FRAME), "edge")]
        )
        self._context = joined[-CONTEXT:]
        windows = sliding_window_view(joined, CONTEXT + FRAME)[::FRAME]
        windows = windows - windows.mean(axis=1, keepdims=True)  # Removes any DC offset.

        levels = np.concatenate([self._levels, np.sqrt((windows * windows).mean(axis=1))])
        self._levels = levels[-(LEVEL_FRAMES - 1) :]
        recent = sliding_window_view(levels, LEVEL_FRAMES).max(axis=1)
        # Sound beyond full scale is brought down as well.
        wanted = np.clip(recent, USUAL_LEVEL, 1)
        windows *= np.minimum(wanted / np.maximum(recent, 1e-9), MOST_GAIN)[:, None]

        batches = windows[:, None] if self._frame_by_frame else [windows]
        return np.concatenate([self._run(batch) for batch in batches])

    def _run(self, windows: Floats) -> Floats:
        spectra = _spectra(windows)
        rows = np.stack([spectra, _with_bass(spectra.copy())], axis=1).reshape(len(windows), 2, -1)
        heard, *state = self._silero.run({"spectra": rows, **self._state})
        self._state = dict(zip(self._state, state, strict=True))
        plain, filled = heard.T
        recent = np.concatenate([self._recent, filled >= 0.5])
        self._recent = recent[1 - RECENT_FRAMES :]
        is_sustained = np.convolve(recent, np.ones(RECENT_FRAMES), "valid") >= SUSTAINED_FRAMES
        speech: Floats = np.maximum(
            plain, np.where(is_sustained, filled, filled.clip(0, UNCLEAR_SPEECH))
        )
        return speech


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
