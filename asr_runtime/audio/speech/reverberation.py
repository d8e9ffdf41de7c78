"""Takes a hall's late reverberation out of sound, by spectral subtraction."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr_runtime.audio.conditioner import FRAME
from asr_runtime.support.tensors import Floats

HOP = FRAME // 2  # By which the result lags.
WINDOW = np.sin(np.pi * np.arange(FRAME) / FRAME).astype(np.float32)  # Its square sums to one.
# The share of its power that a sound keeps after that many hops, in a hall that rings for long.
TAIL = {4: 0.25, 5: 0.125, 6: 0.125}
LEAST_GAIN = 0.1


class Dereverberator:
    """Follows one recording. The result is too rough to transcribe, but it shows the syllables."""

    def __init__(self) -> None:
        self._samples: Floats = np.zeros(HOP, np.float32)
        self._powers: Floats = np.zeros((max(TAIL), FRAME // 2 + 1), np.float32)
        self._overlap: Floats = np.zeros((1, HOP), np.float32)

    def __call__(self, frames: Floats) -> Floats:
        samples = np.concatenate([self._samples, frames])
        spectra = np.fft.rfft(sliding_window_view(samples, FRAME)[::HOP] * WINDOW, norm="ortho")
        powers = np.concatenate([self._powers, own := np.abs(spectra) ** 2])
        late = sum(share * powers[max(TAIL) - hops : -hops] for hops, share in TAIL.items())
        spectra *= np.maximum(1 - np.sqrt(late) / np.sqrt(own + 1e-30), LEAST_GAIN)
        pieces = np.fft.irfft(spectra, norm="ortho") * WINDOW
        overlaps = np.concatenate([self._overlap, pieces[:, HOP:]])
        self._samples, self._powers = samples[-HOP:], powers[-max(TAIL) :]
        self._overlap = overlaps[-1:]
        dry: Floats = (pieces[:, :HOP] + overlaps[:-1]).ravel()
        return dry
