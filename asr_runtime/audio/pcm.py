"""Scales samples of any type to floats within ±1."""

import numpy as np

from asr_runtime.errors import AudioError
from asr_runtime.tensors import Array, Floats

INTEGER_SCALES = (2.0**15, 2.0**23, 2.0**31, 2.0**63)
# Floats can overshoot ±1 after processing, but past this they are integers that were only cast.
LOUDEST_FLOAT = 16


def to_floats(samples: Array, scale: float | None = None) -> Floats:
    """A copy around zero. `scale` becomes 1, and by default it is the range of their type."""
    scale = scale or _type_scale(samples)
    floats = np.divide(samples, scale, dtype=np.result_type(samples, np.float32), order="C")
    if samples.dtype.kind == "u":
        floats -= 1
    return np.asarray(floats, np.float32)


def full_scale(samples: Array) -> float:
    """The value that stands for the loudest sound. Wide types often hold narrower samples."""
    if samples.dtype.kind == "u" or (samples.dtype.kind == "i" and samples.itemsize <= 2):
        return _type_scale(samples)
    peak = max(float(samples.max(initial=0)), -float(samples.min(initial=0)))
    if not np.isfinite(peak):
        raise AudioError("the audio contains NaN or infinity; check the code that produced it")
    if samples.dtype.kind == "f" and peak <= LOUDEST_FLOAT:
        return 1.0
    return next((scale for scale in INTEGER_SCALES if peak <= scale), peak)


def _type_scale(samples: Array) -> float:
    return 1.0 if samples.dtype.kind == "f" else 2.0 ** (8 * samples.itemsize - 1)
