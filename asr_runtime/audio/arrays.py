"""Arrays of any common type and layout."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from asr_runtime.audio.limits import MOST_CHANNELS, check_format
from asr_runtime.audio.source import BLOCK_SECONDS, Block, Source
from asr_runtime.errors import AudioError, reason
from asr_runtime.tensors import Array, Floats

INTEGER_SCALES = (2.0**15, 2.0**23, 2.0**31, 2.0**63)
# Floats can overshoot ±1 after processing, but past this they are integers that were only cast.
LOUDEST_FLOAT = 16


def open_array(audio: ArrayLike, rate: float) -> Source:
    samples = by_time(audio)
    check_format(rate, samples.shape[1])
    scale = full_scale(samples)
    size = round(BLOCK_SECONDS * rate)

    def blocks() -> Iterator[Block]:
        for start in range(0, len(samples), size):
            yield Block(as_floats(samples[start : start + size], scale), rate)

    return Source(blocks(), len(samples) / rate)


def by_time(audio: ArrayLike, channels: int | None = None) -> Array:
    """A view [time, channels]. Unless their number is known, channels are the shorter axis."""
    try:
        samples = np.asarray(audio)
    except (ValueError, TypeError, RuntimeError) as error:
        raise AudioError(f"the audio is not an array of samples: {reason(error)}") from error
    if samples.dtype.kind not in "iuf" or samples.ndim == 0:
        found = f"an array of {samples.dtype}" if samples.ndim else type(audio).__name__
        raise AudioError(f"audio must be real numbers, a path or a binary file, not {found}")
    if samples.ndim > 2:
        samples = np.atleast_1d(samples.squeeze())
    if samples.ndim == 1 or samples.size == 0:
        return samples.reshape(-1, 1)
    if samples.ndim > 2 or min(samples.shape) > MOST_CHANNELS:
        raise AudioError(
            f"an array of shape {samples.shape} is not one recording; pass [samples], "
            f"[samples, channels] or [channels, samples], with at most {MOST_CHANNELS} channels"
        )
    wanted = channels if channels in samples.shape else min(samples.shape)
    return samples if samples.shape[1] == wanted else samples.T


def full_scale(samples: Array) -> float:
    """The value that stands for the loudest sound. Wide types often hold narrower samples."""
    if samples.dtype.kind == "u" or (samples.dtype.kind == "i" and samples.itemsize <= 2):
        return type_scale(samples)
    peak = max(float(samples.max(initial=0)), -float(samples.min(initial=0)))
    if not np.isfinite(peak):
        raise AudioError("the audio contains NaN or infinity; check the code that produced it")
    if samples.dtype.kind == "f" and peak <= LOUDEST_FLOAT:
        return 1.0
    return next((scale for scale in INTEGER_SCALES if peak <= scale), peak)


def type_scale(samples: Array) -> float:
    return 1.0 if samples.dtype.kind == "f" else 2.0 ** (8 * samples.itemsize - 1)


def as_floats(samples: Array, scale: float) -> Floats:
    """A copy around zero, with full scale at ±1."""
    floats = np.divide(samples, scale, dtype=np.result_type(samples, np.float32), order="C")
    if samples.dtype.kind == "u":
        floats -= 1
    return np.asarray(floats, np.float32)
