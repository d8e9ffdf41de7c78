"""Takes the far end of a call out of the microphone's channel, which heard it from a loudspeaker.

Such an echo can be as loud as the near voice, so it is subtracted. It is an echo only if it goes
one way. Where both channels hear both people, as two microphones in a room do, they are left alone.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from asr_runtime.audio.channels.echo_filter import (
    HOP,
    LONGEST_DELAY,
    PARTS,
    TAPS,
    TRIAL_BINS,
    Spectra,
    is_near,
    is_sounding,
    levels_of,
    lined_up,
    powers_of,
    predicted,
    samples_of,
    with_margins,
)
from asr_runtime.audio.channels.stretches import StretchFilter
from asr_runtime.support.tensors import Floats

SHORTEST = 3 * TAPS * HOP  # Samples. A filter would fit anything in fewer.
MOST_CHANNELS = 4  # The loudest ones.
COPY = 0.9  # A correlation. Most stereo has more, and no echo has.
LEAST_PEAK = 9.0  # Of the channels' cross-correlation, in standard deviations. Chance gives 4 to 7.
# In decibels.
LEAST_REDUCTION = 2.5
TIE = 1.0
BOTH_WAYS = 1.0  # The near voice explains less of a far end, and more of a second microphone.
FAINT = 0.01  # Of its source's power. Such a leak need only be silenced, as crosstalk is.
STEP, BEHIND, AHEAD = 400, 160, 32  # In frames, of a recording that is cleaned as it is read.


class Echo(NamedTuple):
    source: int
    listener: int
    delay: int  # In samples.
    said: Spectra  # The source's, that much later.
    heard: Spectra


class Cleaned(NamedTuple):
    samples: Floats
    sources: set[int]  # The channels that echoed in another.


def echo_canceller() -> StretchFilter:
    return StretchFilter(lambda samples, _: cancel(samples).samples, BEHIND, AHEAD, STEP)


def cancel(samples: Floats) -> Cleaned:
    """Of [time, channels] at 16 kHz. Each stretch gets a filter of its own."""
    sources = set()
    for pair in loudest_pairs(samples):
        if echo := find_echo(samples, *pair):
            samples = samples.copy()
            samples[:, echo.listener] = _without(echo)[: len(samples)]
            sources.add(echo.source)
    return Cleaned(samples, sources)


def loudest_pairs(samples: Floats) -> Iterator[tuple[int, int]]:
    """Each with its louder channel first."""
    loudest = np.argsort(-np.einsum("tc,tc->c", samples, samples))[:MOST_CHANNELS].tolist()
    return combinations(loudest, 2)


def find_echo(samples: Floats, louder: int, other: int) -> Echo | None:
    delay = delay_between(samples[:, louder], samples[:, other])
    if delay is None or len(samples) < SHORTEST:
        return None
    said, heard = lined_up(samples[:, louder], samples[:, other], delay)
    ours, theirs = said[TRIAL_BINS], heard[TRIAL_BINS]
    forth, back = _reduction(ours, theirs), _reduction(theirs, ours)
    if max(forth, back) < LEAST_REDUCTION:
        return None
    # A room cannot be undone, so the source is the channel that predicts the other better.
    if back > forth + TIE:
        louder, other, delay = other, louder, -delay
        said, heard = lined_up(samples[:, louder], samples[:, other], delay)
        ours, theirs = said[TRIAL_BINS], heard[TRIAL_BINS]
    if np.median((levels_of(theirs) / (levels_of(ours) + 1e-18))[is_sounding(ours)]) < FAINT:
        return None
    echo = predicted(ours, theirs)
    if _reduction((theirs - echo) * is_near(theirs - echo, echo), ours) >= BOTH_WAYS:
        return None
    return Echo(louder, other, delay, said, heard)


def _without(echo: Echo) -> Floats:
    said, heard = echo.said, echo.heard
    trial = predicted(said[TRIAL_BINS], heard[TRIAL_BINS])
    is_kept = with_margins(is_near(heard[TRIAL_BINS] - trial, trial))
    if (is_kept & is_sounding(trial)).any():  # Else silencing is enough, and costs far less.
        for part in PARTS:
            heard[part] -= predicted(said[part], heard[part])
    return samples_of(heard * is_kept)  # A model would transcribe even faint remains.


def is_copy(source: Floats, heard: Floats) -> bool:
    return bool(abs(source @ heard) > COPY * np.linalg.norm(source) * np.linalg.norm(heard))


def delay_between(source: Floats, heard: Floats) -> int | None:
    """By the phases alone, which gives a sharp peak even in a room. It can be negative."""
    if is_copy(source, heard) or not (source.any() and heard.any()):
        return None
    size = 1 << (len(source) + LONGEST_DELAY).bit_length()
    ours, theirs = (np.fft.rfft(x, size, norm="ortho")[: size // 4 + 1] for x in (source, heard))
    cross = theirs * ours.conj()  # Up to 4 kHz, which halves the rate.
    lags = np.arange(-LONGEST_DELAY // 2, LONGEST_DELAY // 2)
    fits = np.fft.irfft(cross / (np.abs(cross) + 1e-20), norm="ortho")[lags]
    best = np.abs(fits).argmax()
    return 2 * int(lags[best]) if abs(fits[best]) > LEAST_PEAK * fits.std() else None


def _reduction(source: Spectra, heard: Spectra) -> float:
    """How much of what is heard the source explains while it sounds, in decibels."""
    ratios = powers_of(heard) / powers_of(heard, predicted(source, heard))
    frames = is_sounding(source)
    # Even by chance, a filter explains as many frames as it has taps.
    is_enough = frames.sum() >= 2 * TAPS
    return float(10 * np.log10(ratios[:, frames]).mean()) if is_enough else 0.0
