"""Scales samples of any type to floats within ±1."""

import numpy as np

from asr_runtime.errors import AudioError
from asr_runtime.support.tensors import Array, Floats

INTEGER_SCALES = (2.0**15, 2.0**23, 2.0**31, 2.0**63)
# Floats can overshoot ±1 after processing, but past this they are integers that were only cast.
LOUDEST_FLOAT = 16
LARGEST = 2.0**32  # Keeps the squares of samples finite.
MOST_SPIKES = 32  # So few samples past a limit are faults, and no sign of a larger scale.
LEAST_SHARE = 0.01  # Nor are more, if floats between 0 and 1 outnumber them this far.


class Scale:
    """Finds the value that stands for the loudest sound. Wide types often hold narrower samples."""

    def __init__(self) -> None:
        self._beyond = dict.fromkeys((LOUDEST_FLOAT, *INTEGER_SCALES), 0)  # Samples past each.
        self._fractions = 0

    def observe(self, samples: Array) -> None:
        if _is_certain(samples):
            return
        sizes = np.abs(samples, dtype=np.result_type(samples, np.float32))
        if not np.isfinite(peak := float(sizes.max(initial=0))):
            raise AudioError("the audio contains NaN or infinity; check the code that produced it")
        self._fractions += int(np.count_nonzero((sizes < 1) & (sizes > 0)))
        for limit in filter(lambda limit: limit < peak, self._beyond):
            self._beyond[limit] += int(np.count_nonzero(sizes > limit))

    def to_floats(self, samples: Array) -> Floats:
        """By all that has been observed so far, which should include these samples."""
        if _is_certain(samples):
            return to_floats(samples)
        most = max(MOST_SPIKES, LEAST_SHARE * self._fractions)
        if samples.dtype.kind == "f" and self._beyond[LOUDEST_FLOAT] <= most:
            return without_spikes(to_floats(samples))
        fitting = (scale for scale in INTEGER_SCALES if self._beyond[scale] <= most)
        return without_spikes(to_floats(samples, next(fitting, INTEGER_SCALES[-1])))


def to_floats(samples: Array, scale: float | None = None) -> Floats:
    """A copy around zero. `scale` becomes 1, and by default it is the range of their type."""
    scale = scale or (1.0 if samples.dtype.kind == "f" else 2.0 ** (8 * samples.itemsize - 1))
    with np.errstate(invalid="ignore"):  # NaN is found and reported later.
        floats = np.divide(samples, scale, dtype=np.result_type(samples, np.float32), order="C")
    if samples.dtype.kind == "u":
        floats -= 1
    if floats.dtype != np.float32:
        floats = floats.clip(-LARGEST, LARGEST)
    return np.asarray(floats, np.float32)


def without_spikes(samples: Floats) -> Floats:
    """A few samples far beyond full scale are brought down to the size of the others."""
    sizes = np.abs(samples)
    if sizes.max(initial=0) <= LOUDEST_FLOAT:
        return samples
    is_spike = sizes > LOUDEST_FLOAT
    limit = sizes[~is_spike].max(initial=0) if is_spike.sum() <= MOST_SPIKES else LARGEST
    return samples.clip(-limit, limit)


def _is_certain(samples: Array) -> bool:
    return samples.dtype.kind == "u" or (samples.dtype.kind == "i" and samples.itemsize <= 2)
