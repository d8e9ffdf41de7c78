"""Turns blocks of any rate and channel count into whole frames of mono samples at 16 kHz."""

import numpy as np

from asr_runtime.audio.resampling import Resampler, resampler
from asr_runtime.audio.source import Block, check_format
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

FRAME = 512  # Samples in which voice activity is judged: 32 ms.
FRAME_SECONDS = FRAME / SAMPLE_RATE
OPPOSED = -0.7  # A correlation this low means that a channel is wired the other way round.


class Conditioner:
    """Its output depends on the samples alone, never on how they were divided into blocks."""

    def __init__(self) -> None:
        self._format: tuple[float, int] = (SAMPLE_RATE, 1)
        self._resampler: Resampler | None = None
        self._unmixed: Floats = np.empty((0, 1), np.float32)
        self._mono: Floats = np.empty(0, np.float32)

    def feed(self, block: Block, fewest_frames: int = 1) -> Floats:
        if (block.rate, block.samples.shape[1]) != self._format:
            self._restart(block.rate, block.samples.shape[1])
        self._mix(block.samples, last=False)
        frames = len(self._mono) // FRAME
        return self._take(frames * FRAME if frames >= fewest_frames else 0)

    def finish(self) -> Floats:
        """All that is still held, which may end in part of a frame. Feeding can then go on."""
        self._restart(*self._format)
        return self._take(len(self._mono))

    def _restart(self, rate: float, channels: int) -> None:
        check_format(rate, channels)
        self._mix(self._unmixed[:0], last=True)
        self._format = (rate, channels)
        self._unmixed = np.empty((0, channels), np.float32)
        self._resampler = None if rate == SAMPLE_RATE else resampler(rate, channels)

    def _mix(self, samples: Floats, *, last: bool) -> None:
        if self._resampler:
            samples = self._resampler(np.ascontiguousarray(samples), last)
        samples = np.concatenate([self._unmixed, samples])
        ready = len(samples) if last else len(samples) // FRAME * FRAME
        self._unmixed = samples[ready:]
        self._mono = np.concatenate([self._mono, mix_down(samples[:ready])])

    def _take(self, count: int) -> Floats:
        taken, self._mono = self._mono[:count], self._mono[count:]
        return taken


def mix_down(samples: Floats) -> Floats:
    """The channels' mean, after turning over, frame by frame, any that would cancel the loudest."""
    length, channels = samples.shape
    if channels == 1 or not length:
        return samples[:, 0]
    frames = np.pad(samples.T, ((0, 0), (0, -length % FRAME)), "edge").reshape(channels, -1, FRAME)
    centred = frames - frames.mean(axis=2, keepdims=True)
    sizes = np.sqrt((centred * centred).sum(axis=2))
    loudest = centred[sizes.argmax(axis=0), np.arange(frames.shape[1])]
    opposed = (centred * loudest).sum(axis=2) < OPPOSED * sizes * sizes.max(axis=0)
    # Judged against the first channel, so that the sign holds when another becomes the loudest.
    turned = (opposed != opposed[0])[..., None]
    mono: Floats = np.where(turned, -frames, frames).mean(axis=0).ravel()
    return mono[:length]
