"""The test speech as it might have been recorded elsewhere. A seed always gives the same sound."""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import signal

from asr_runtime.support.tensors import SAMPLE_RATE
from benchmarks.data import conversations
from benchmarks.data.corpus import Utterance


def mixed(clips: Iterable[Utterance], seed: int) -> list[Utterance]:
    """Each with noise, and some also in a room or over a telephone."""
    return [_mixed(clip, np.random.default_rng([seed, _number(clip)])) for clip in clips]


def in_din(clips: Iterable[Utterance], noises: Sequence[Utterance]) -> list[Utterance]:
    """With a real noise that is from 0 to 8 dB below the speech."""
    noisy = []
    for clip in clips:
        random = np.random.default_rng(_number(clip))
        noise = np.resize(noises[random.integers(len(noises))].samples, len(clip.samples))
        gain = clip.samples.std() / noise.std() / 10 ** (random.uniform(0, 8) / 20)
        noisy.append(clip._replace(samples=(clip.samples + gain * noise).astype(np.float32) / 2))
    return noisy


def in_a_hall(clips: Iterable[Utterance]) -> list[Utterance]:
    """It rings for a second, and the echoes are twice as loud as the direct sound."""
    distant = []
    for clip in clips:
        echoes = conversations.room(1.0, 2.0, np.random.default_rng(_number(clip)))
        samples = signal.fftconvolve(clip.samples, echoes)[: len(clip.samples)]
        distant.append(clip._replace(samples=samples.astype(np.float32)))
    return distant


def excerpts(clips: Iterable[Utterance], count: int) -> list[Utterance]:
    """From 1 to 5 s of each, at random places. They are for sound that has no text."""
    cut = []
    for at, clip in enumerate(clips):
        random = np.random.default_rng([at, _number(clip)])
        for length in random.integers(SAMPLE_RATE, 5 * SAMPLE_RATE, count):
            start = random.integers(max(len(clip.samples) - length, 1))
            cut.append(clip._replace(samples=np.pad(clip.samples[start:][:length], SAMPLE_RATE)))
    return cut


def brief(clips: Iterable[Utterance]) -> list[Utterance]:
    """A second or two from the middle of each. Only their language is known."""
    cut = []
    for clip in clips:
        half = round(np.random.default_rng(_number(clip)).uniform(0.4, 1.0) * SAMPLE_RATE)
        samples = clip.samples[max(len(clip.samples) // 2 - half, 0) :][: 2 * half]
        cut.append(clip._replace(samples=np.pad(samples, SAMPLE_RATE // 2), text="?"))
    return cut


def _mixed(clip: Utterance, random: np.random.Generator) -> Utterance:
    samples, setting = clip.samples, str(random.choice(conversations.SETTINGS))
    if setting == "room":
        echoes = conversations.room(random.uniform(0.2, 0.7), random.uniform(0.3, 1.0), random)
        samples = signal.fftconvolve(samples, echoes)[: len(samples)]
    loud = samples[np.abs(samples) > 0.05 * np.abs(samples).max()]
    samples = (samples * (0.03 / loud.std())).astype(np.float32)
    return clip._replace(samples=conversations.recorded(samples, setting, random))


def _number(clip: Utterance) -> int:
    return zlib.crc32(clip.name.encode())
