"""Resamples a stream of blocks [samples, channels] to 16 kHz."""

from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from itertools import groupby
from typing import TypeAlias

import numpy as np

from asr_runtime.audio.source import Block, check_format
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

Resampler: TypeAlias = Callable[[Floats, bool], Floats]  # The flag marks the last block.


def resampler(rate: float, channels: int, to: int = SAMPLE_RATE) -> Resampler:
    if not find_spec("soxr"):  # It has no wheel for Windows on Arm.
        return FFmpegResampler(rate, channels, to)
    import soxr

    resample: Resampler = soxr.ResampleStream(rate, to, channels).resample_chunk
    return resample


def resampled(blocks: Iterable[Block]) -> Iterator[Block]:
    """With their channels still apart. None is empty."""
    runs = groupby(blocks, lambda block: (block.rate, block.samples.shape[1], block.layout))
    for (rate, channels, layout), run in runs:
        check_format(rate, channels)
        parts = (np.ascontiguousarray(block.samples) for block in run)
        for samples in parts if rate == SAMPLE_RATE else _through(parts, rate, channels):
            if len(samples):
                yield Block(samples, SAMPLE_RATE, layout)


def _through(parts: Iterable[Floats], rate: float, channels: int) -> Iterator[Floats]:
    resample = resampler(rate, channels)
    yield from (resample(samples, False) for samples in parts)
    yield resample(np.empty((0, channels), np.float32), True)


class FFmpegResampler:
    """It takes each channel by itself, since FFmpeg would mix a layout that it does not know."""

    def __init__(self, rate: float, channels: int, to: int = SAMPLE_RATE) -> None:
        import av

        self._rate = round(rate)
        self._channels = [av.AudioResampler("flt", "mono", to) for _ in range(channels)]

    def __call__(self, samples: Floats, last: bool) -> Floats:
        import av

        columns = []
        for channel, column in zip(self._channels, samples.T, strict=True):
            frames = []
            if len(column):
                frame = av.AudioFrame.from_ndarray(np.array(column, ndmin=2), "flt", "mono")
                frame.rate = self._rate
                frames += channel.resample(frame)
            frames += channel.resample(None) if last else []
            columns.append(np.concatenate([column[:0], *(f.to_ndarray()[0] for f in frames)]))
        return np.stack(columns, axis=1, dtype=np.float32)
