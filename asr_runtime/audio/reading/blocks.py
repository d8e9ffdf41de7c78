"""Reads live blocks, which can be too short to show their layout or their scale."""

import numpy as np
from numpy.typing import ArrayLike

from asr_runtime.audio.reading.arrays import by_time
from asr_runtime.audio.reading.pcm import Scale, to_floats
from asr_runtime.audio.source import MOST_CHANNELS
from asr_runtime.support.tensors import Floats

PCM = np.dtype("<i2")
USUAL_CHANNELS = 2


class BlockReader:
    def __init__(self) -> None:
        self._channels: int | None = None  # Known once a block has been long enough to tell.
        self._scale = Scale()
        self._odd_byte = b""

    def read(self, block: ArrayLike | bytes) -> Floats:
        """[time, channels], with full scale at ±1."""
        if isinstance(block, bytes | bytearray):
            data = self._odd_byte + bytes(block)
            count = len(data) // PCM.itemsize
            block, self._odd_byte = np.frombuffer(data, PCM, count), data[count * PCM.itemsize :]
        samples = by_time(block)
        if len(samples) > MOST_CHANNELS:
            self._channels = samples.shape[1]
        elif np.ndim(block) == 2:
            samples = by_time(block, self._channels or min(np.shape(block)[1], USUAL_CHANNELS))
        if samples.dtype.kind != "f" and samples.itemsize < 8:
            return to_floats(samples)
        self._scale.observe(samples)
        return self._scale.to_floats(samples)
