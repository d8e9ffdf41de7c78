"""Silences a voice where it only leaks into another speaker's channel.

Leaks come through rooms and telephone lines, so they are late and coloured. A leak is known by its
spectrum, which rises and falls with that of a louder channel. Its strength in each band then says
how much of a channel another one explains, and sound beyond that is the channel's own.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr_runtime.audio.channels.stretches import StretchFilter
from asr_runtime.audio.conditioner import FRAME
from asr_runtime.audio.source import Block
from asr_runtime.support.tensors import Flags, Floats

BAND_EDGES = np.arange(6, 126, 4)  # Bins of a frame's spectrum: 190 to 3,800 Hz, as on a telephone.
HANN = np.hanning(FRAME).astype(np.float32)
FLOOR = 1e-14
# In frames.
LONGEST_DELAY = 16
RINGING = 4  # A leak outlasts its source by this much.
STRETCH = 32  # Of sound, to be compared with another channel's.
NEARBY = 16
# Kept around a channel's own sound: the first always, the second unless it is explained.
MARGINS = (2, 8)
AHEAD = 32  # Held back, so that what follows a frame can count too.
LEAST_LIKENESS = 0.6  # Two people who speak at once reach about 0.3.
# In power, over the leak that is expected. It is meant for leaks 15 dB down or more: at 6 dB, a
# fifth of overlapping speech is silenced too. An echo that loud has been subtracted by now.
HEADROOM = 5.0
MOST_MEASUREMENTS = 9  # The latest ones, whose median counts.


class Leak(NamedTuple):
    delay: int  # Frames.
    gains: Floats  # Of the power in each band.


def without_crosstalk(blocks: Iterable[Block]) -> Iterator[Block]:
    """Takes whole frames at 16 kHz, except in the last block."""
    return StretchFilter(Gate().apply, behind=AHEAD, ahead=AHEAD).over(blocks)


class Gate:
    """Remembers the leaks that it has measured, from one stretch to the next."""

    def __init__(self) -> None:
        self._leaks: dict[tuple[int, int], list[Leak]] = {}  # By source and listener.

    def knows(self, one: int, other: int) -> bool:
        return (one, other) in self._leaks or (other, one) in self._leaks

    def apply(self, samples: Floats, is_last: bool) -> Floats:
        samples = np.pad(samples, ((0, is_last * (STRETCH + LONGEST_DELAY) * FRAME), (0, 0)))
        powers = band_powers(samples)
        # The earlier channel wins a tie, so that of two copies one stays.
        loudness = powers.sum(axis=2) * 0.9 ** np.linspace(0, 1, len(powers))[:, None]
        self._measure(powers, loudness)
        expected = np.zeros_like(powers)
        latest = 0
        for (source, listener), leaks in self._leaks.items():
            delay = sorted(leak.delay for leak in leaks)[len(leaks) // 2]
            latest = max(latest, delay + RINGING)
            gains = np.median([leak.gains for leak in leaks], axis=0)
            expected[listener] += gains * spread(powers[source], delay + RINGING, 1 - delay)
        loudest = np.argmax([spread(level, latest, RINGING) for level in loudness], axis=0)
        is_kept = [
            _is_own(powers[channel], expected[channel], loudest == channel)
            for channel in range(len(powers))
        ]
        mask = np.repeat(np.transpose(is_kept), FRAME, axis=0)[: len(samples)]
        return np.where(mask, samples, np.float32(0))

    def _measure(self, powers: Floats, loudness: Floats) -> None:
        for first in range(0, powers.shape[1] - STRETCH - LONGEST_DELAY + 1, STRETCH // 2):
            source = int(loudness[:, first : first + STRETCH].sum(axis=1).argmax())
            said = powers[source, first : first + STRETCH]
            for listener, heard in enumerate(powers[:, first : first + STRETCH + LONGEST_DELAY]):
                if listener != source and (leak := _find_leak(said, heard)):
                    leaks = self._leaks.setdefault((source, listener), [])
                    leaks[:] = [*leaks[1 - MOST_MEASUREMENTS :], leak]


def band_powers(samples: Floats) -> Floats:
    """[channels, frames, bands]"""
    padded = np.pad(samples.T, ((0, 0), (0, -len(samples) % FRAME)))
    spectra = np.abs(np.fft.rfft(padded.reshape(len(padded), -1, FRAME) * HANN, norm="forward"))
    powers = np.add.reduceat(spectra**2 + FLOOR, BAND_EDGES, axis=2)[..., :-1]
    return np.asarray(powers, np.float32)


def _find_leak(said: Floats, heard: Floats) -> Leak | None:
    """`heard` runs on past `said` by the longest delay."""
    delayed = sliding_window_view(heard, len(said), axis=0).transpose(0, 2, 1)
    ours, theirs = texture(said), texture(delayed)
    sizes = np.sqrt((ours**2).sum() * (theirs**2).sum(axis=(1, 2)))
    likeness = (ours * theirs).sum(axis=(1, 2)) / (sizes + 1e-3)
    delay = int(likeness.argmax())
    gains = delayed[delay].sum(axis=0) / said.sum(axis=0)
    is_fainter = delayed[delay].sum() <= 1.2 * said.sum()
    return Leak(delay, gains) if likeness[delay] >= LEAST_LIKENESS and is_fainter else None


def texture(powers: Floats, floor: float = 0.05) -> Floats:
    """What is left without each band's and each frame's level, in which two voices can be alike."""
    levels = np.log(powers + floor * powers.mean(axis=-2, keepdims=True))
    levels -= levels.mean(axis=-2, keepdims=True)
    rest: Floats = levels - levels.mean(axis=-1, keepdims=True)
    return rest


def _is_own(powers: Floats, expected: Floats, is_loudest: Flags) -> Flags:
    """For each frame. The loudest channel is never silenced, so every sound is kept somewhere."""
    unexplained = np.maximum(powers - HEADROOM * expected, 0).sum(axis=1)
    stands_out = unexplained > spread(expected.sum(axis=1), NEARBY, NEARBY)
    is_beside, is_near = (spread(stands_out.astype(np.float32), n, n) > 0 for n in MARGINS)
    is_near_own = is_beside | (is_near & (unexplained > 0.1 * powers.sum(axis=1)))
    is_leaked = expected.sum(axis=1) > 0.1 * powers.sum(axis=1)
    is_own: Flags = is_near_own | is_loudest | ~is_leaked
    return is_own


def spread(values: Floats, back: int, ahead: int) -> Floats:
    """For each frame, the greatest value from `back` frames before it to `ahead` after it."""
    padding = [(back, max(ahead, 0))] + [(0, 0)] * (values.ndim - 1)
    windows = sliding_window_view(np.pad(values, padding), back + ahead + 1, axis=0)
    greatest: Floats = windows.max(axis=-1)[: len(values)]
    return greatest
