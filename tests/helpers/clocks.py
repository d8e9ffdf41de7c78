"""Two simulated devices, which both hear a tick every ten seconds, and deliver when they like."""

import heapq

import numpy as np
import soundfile

from asr_runtime.apps.desktop.meeting.messages import Arrived
from asr_runtime.audio.source import Block

EVERY = 10
TICK = np.hanning(49)


def _device(side, seconds, rate, drift, length, gaps, stalls):
    random, size, latest = np.random.default_rng(side), round(length * rate), 0.0
    begins, true_rate = 0.3 * side, rate * (1 + drift)
    for first in range(0, int((seconds - begins) * true_rate), size):
        start, end = (begins + at / true_rate for at in (first, first + size))
        if any(a <= start < b for a, b in gaps):
            continue
        samples, tick = np.zeros((size, 1), np.float32), round(start / EVERY) * EVERY
        if tick and start - 0.01 < tick < end:
            places = (start + np.arange(size) / true_rate - tick) * 16_000
            samples[:, 0] = 0.5 * np.interp(places, np.arange(len(TICK)), TICK)
        at = max([latest, end + random.exponential(0.008), *(b for a, b in stalls if a < end < b)])
        yield (latest := at), side, Arrived(Block(samples, rate), at)


def arrivals(seconds, drift, gaps=(), stalls=(), rates=(44_100, 48_000), microphone_gaps=()):
    """In order. Sound is lost in a gap, and only comes late in a stall."""
    microphone = _device(0, seconds, rates[0], 30e-6, 0.096, microphone_gaps, stalls)
    system = _device(1, seconds, rates[1], 30e-6 + drift, 0.07, gaps, stalls)
    for _, side, arrived in heapq.merge(microphone, system, key=lambda each: each[0]):
        yield side, arrived


def ticks(blocks):
    """The times of each side's."""
    found, position = ([], []), 0
    for block in blocks:
        for own, samples in zip(found, block.T, strict=True):
            for at in (position + np.flatnonzero(samples > 0.25)) / 16_000:
                own += [at] * bool(not own or at - own[-1] > 0.1)
        position += len(block)
    return [np.array(own) for own in found]


def skews(path):
    """Of each of the system's ticks, from the microphone's nearest."""
    near, far = ticks(soundfile.blocks(path, 1 << 20))
    return far - near[np.abs(far[:, None] - near).argmin(axis=1)]
