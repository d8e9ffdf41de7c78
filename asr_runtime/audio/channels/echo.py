"""Takes the far end of a call out of the microphone's channel, which heard it from a loudspeaker.

Such an echo can be as loud as the near voice, so it is subtracted: in each frequency bin, a filter
predicts it from the far end's latest frames. It is an echo only if it goes one way. Where both
channels hear both people, as two microphones in a room do, they are left alone.
"""

from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from asr_runtime.audio.channels.crosstalk import spread
from asr_runtime.audio.channels.stretches import StretchFilter
from asr_runtime.support.tensors import SAMPLE_RATE, Flags, Floats

Spectra: TypeAlias = NDArray[np.complex64]  # [bins, frames]

SIZE, HOP = 2048, 512
HANN = np.hanning(SIZE + 1)[:-1].astype(np.float32)
BINS = np.arange(SIZE // 2 + 1)
TRIAL_BINS = BINS[32:440:12]  # A few between 250 and 3,400 Hz decide, at a thirtieth of the cost.
EARLY, TAPS = 1, 14  # Frames before the strongest path, and in all: 0.4 s of the room's ringing.
ROUNDS = 3
SHORTEST = 3 * TAPS * HOP  # Samples. A filter would fit anything in fewer.
LONGEST_DELAY = SAMPLE_RATE // 2
DRIFTS = np.linspace(-150e-6, 150e-6, 601)  # By which the two devices' clocks may differ.
MOST_CHANNELS = 4  # The loudest ones.
COPY = 0.9  # A correlation. Most stereo has more, and no echo has.
LEAST_PEAK = 9.0  # Of the channels' cross-correlation, in standard deviations. Chance gives 4 to 7.
# In decibels.
LEAST_REDUCTION = 2.5
TIE = 1.0
BOTH_WAYS = 1.0  # The near voice explains less of a far end, and more of a second microphone.
# In power.
FAINT = 0.01  # Of its source. Such a leak need only be silenced, as crosstalk is.
FLOOR = 1e-3  # Of a bin's mean. What is fainter counts as silence.
REMAINS, LATE_REMAINS = 0.2, 0.02  # Of the echo at that time, and of the loudest that is near.
# In frames.
NEARBY, MARGIN = 16, 6
STEP, BEHIND, AHEAD = 400, 160, 32  # Of a recording that is cleaned as it is read.


class Echo(NamedTuple):
    source: int
    listener: int
    cleaned: Floats  # The listener's samples.


class Cleaned(NamedTuple):
    samples: Floats
    sources: set[int]  # The channels that echoed in another.


def echo_canceller() -> StretchFilter:
    return StretchFilter(lambda samples, _: cancel(samples).samples, BEHIND, AHEAD, STEP)


def cancel(samples: Floats) -> Cleaned:
    """Of [time, channels] at 16 kHz. Each stretch gets a filter of its own."""
    loudest = np.argsort(-np.einsum("tc,tc->c", samples, samples))[:MOST_CHANNELS].tolist()
    sources = set()
    for pair in combinations(loudest if len(samples) >= SHORTEST else (), 2):
        if echo := _find_echo(samples, *pair):
            samples = samples.copy()
            samples[:, echo.listener] = echo.cleaned[: len(samples)]
            sources.add(echo.source)
    return Cleaned(samples, sources)


def _find_echo(samples: Floats, louder: int, other: int) -> Echo | None:
    if (delay := _delay(samples[:, louder], samples[:, other])) is None:
        return None
    source, heard = _lined_up(samples[:, louder], samples[:, other], delay)
    ours, theirs = source[TRIAL_BINS], heard[TRIAL_BINS]
    forth, back = _reduction(ours, theirs), _reduction(theirs, ours)
    if max(forth, back) < LEAST_REDUCTION:
        return None
    # A room cannot be undone, so the source is the channel that predicts the other better.
    if back > forth + TIE:
        louder, other = other, louder
        source, heard = _lined_up(samples[:, louder], samples[:, other], -delay)
        ours, theirs = source[TRIAL_BINS], heard[TRIAL_BINS]
    if np.median((_levels(theirs) / (_levels(ours) + 1e-18))[_is_sounding(ours)]) < FAINT:
        return None
    echo = _predicted(ours, theirs)
    is_near = _is_near(theirs - echo, echo)
    if _reduction((theirs - echo) * is_near, ours) >= BOTH_WAYS:
        return None
    is_kept = spread(is_near.astype(np.float32), MARGIN, MARGIN) > 0
    if (is_kept & _is_sounding(echo)).any():  # Else silencing is enough, and costs far less.
        for part in np.array_split(BINS, 16):  # In parts, to spare memory.
            heard[part] -= _predicted(source[part], heard[part])
    # A model would transcribe even faint remains.
    return Echo(louder, other, _samples(heard * is_kept))


def _delay(source: Floats, heard: Floats) -> int | None:
    """By the phases alone, which gives a sharp peak even in a room. It can be negative."""
    if abs(source @ heard) >= COPY * np.linalg.norm(source) * np.linalg.norm(heard):
        return None
    size = 1 << (len(source) + LONGEST_DELAY).bit_length()
    ours, theirs = (np.fft.rfft(x, size, norm="ortho")[: size // 4 + 1] for x in (source, heard))
    cross = theirs * ours.conj()  # Up to 4 kHz, which halves the rate.
    lags = np.arange(-LONGEST_DELAY // 2, LONGEST_DELAY // 2)
    fits = np.fft.irfft(cross / (np.abs(cross) + 1e-20), norm="ortho")[lags]
    best = np.abs(fits).argmax()
    return 2 * int(lags[best]) if abs(fits[best]) > LEAST_PEAK * fits.std() else None


def _lined_up(source: Floats, heard: Floats, delay: int) -> tuple[Spectra, Spectra]:
    delayed = np.pad(source, LONGEST_DELAY)[LONGEST_DELAY - delay :][: len(source)]
    ours, theirs = _spectra(delayed), _spectra(heard)
    # A drift turns each bin's phase at a rate of its own, which shows as a peak in its spectrum.
    cross = theirs[TRIAL_BINS] * ours[TRIAL_BINS].conj() / _powers(theirs[TRIAL_BINS])
    peaks = np.abs(np.fft.fft(cross, size := 1 << (16 * cross.shape[1]).bit_length()))
    places = np.round(np.outer(TRIAL_BINS, DRIFTS) * HOP / SIZE * size).astype(int)
    fits = np.take_along_axis(peaks / (peaks.mean(axis=1, keepdims=True) + 1e-20), places, 1).sum(0)
    drift = DRIFTS[fits == fits.max()].mean()
    angles = np.outer(BINS, np.arange(ours.shape[1]) * (2 * np.pi * drift * HOP / SIZE))
    ours *= np.cos(angles, dtype=np.float32) + 1j * np.sin(angles, dtype=np.float32)
    return ours, theirs


def _predicted(source: Spectra, heard: Spectra) -> Spectra:
    """Least squares, reweighted to trust the moments in which the near voice is faint."""
    recent = sliding_window_view(np.pad(source, ((0, 0), (TAPS - 1 - EARLY, EARLY))), TAPS, axis=1)
    recent, echo = np.ascontiguousarray(recent), np.zeros_like(heard)
    for _ in range(ROUNDS):
        weighted = (recent.conj() * (1 / _powers(heard, echo))[..., None]).transpose(0, 2, 1)
        normal = (weighted @ recent).astype(np.complex128)
        normal += np.eye(TAPS) * (1e-5 * normal[:, :1, :1].real + 1e-12)
        taps = np.linalg.solve(normal, weighted @ heard[..., None])
        echo = (recent @ taps.astype(np.complex64))[..., 0]
    return echo


def _reduction(source: Spectra, heard: Spectra) -> float:
    """How much of what is heard the source explains while it sounds, in decibels."""
    ratios = _powers(heard) / _powers(heard, _predicted(source, heard))
    frames = _is_sounding(source)
    # Even by chance, a filter explains as many frames as it has taps.
    is_enough = frames.sum() >= 2 * TAPS
    return float(10 * np.log10(ratios[:, frames]).mean()) if is_enough else 0.0


def _powers(heard: Spectra, less: Spectra | int = 0) -> Floats:
    floor = FLOOR * (np.abs(heard) ** 2).mean(axis=1, keepdims=True) + 1e-18
    powers: Floats = np.abs(heard - less) ** 2 + floor
    return powers


def _levels(spectra: Spectra) -> Floats:
    return np.convolve((np.abs(spectra) ** 2).sum(axis=0), np.ones(3, np.float32), "same")


def _is_sounding(spectra: Spectra) -> Flags:
    levels = _levels(spectra)
    is_sounding: Flags = levels >= 0.1 * levels.mean()
    return is_sounding


def _is_near(rest: Spectra, echo: Spectra) -> Flags:
    levels = _levels(echo)
    remains = np.maximum(REMAINS * levels, LATE_REMAINS * spread(levels, NEARBY, NEARBY))
    is_near: Flags = _levels(rest) > remains
    return is_near


def _spectra(samples: Floats) -> Spectra:
    frames = sliding_window_view(np.pad(samples, SIZE), SIZE)[::HOP]
    return np.fft.rfft(frames * HANN, norm="ortho").T.astype(np.complex64)


def _samples(spectra: Spectra) -> Floats:
    frames = np.fft.irfft(spectra.T, norm="ortho") * HANN / (HANN @ HANN / HOP)
    samples = np.zeros(len(frames) * HOP + SIZE, np.float32)
    for at in range(0, SIZE, HOP):
        samples[at:][: len(frames) * HOP] += frames[:, at : at + HOP].ravel()
    return samples[SIZE:]
