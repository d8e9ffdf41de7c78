"""Arrays of any common type and layout."""

import numpy as np
from numpy.typing import ArrayLike

from asr_runtime.audio.reading.pcm import Scale
from asr_runtime.audio.source import BLOCK_SECONDS, MOST_CHANNELS, Block, Source, check_format
from asr_runtime.errors import AudioError, reason
from asr_runtime.support.tensors import Array


def open_array(audio: ArrayLike, rate: float, start: float) -> Source:
    samples = by_time(audio)
    check_format(rate, samples.shape[1])
    scale, size = Scale(), round(BLOCK_SECONDS * rate)
    for first in range(0, len(samples), size):
        scale.observe(samples[first : first + size])
    blocks = (
        Block(scale.to_floats(samples[first : first + size]), rate)
        for first in range(round(start * rate), len(samples), size)
    )
    return Source(blocks, len(samples) / rate)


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
