"""Leaves each channel of live audio its own voice, with the echo filter and the gate of files.

A file gets a new filter for each stretch. Here the last one is kept, since a brief "yes" is too
little to fit one, and it is fitted again whenever it leaves something of an echo.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asr_runtime.audio.channels import echo_filter
from asr_runtime.audio.channels.crosstalk import Gate
from asr_runtime.audio.channels.echo import Echo, delay_between, find_echo, is_copy, loudest_pairs
from asr_runtime.audio.channels.echo_filter import BINS, PARTS, SIZE, TRIAL_BINS, Spectra
from asr_runtime.audio.conditioner import FRAME
from asr_runtime.audio.resampling import resampler
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

# In samples.
STEP, BEHIND, AHEAD = 6 * FRAME, 44 * FRAME, 8 * FRAME
FITTED = 192 * FRAME  # The latest that a filter is fitted on.
FIT_AFTER = 4 * STEP
LONGEST_WAIT = 14 * STEP  # For enough of a new echo or copy to measure it.
FORGET_AFTER = 30 * SAMPLE_RATE  # A likeness that was no echo.
FINENESS = 8  # Parts of a sample, to which an echo is lined up.
MOST_GAIN = 4.0


class EchoPath(NamedTuple):
    source: int
    listener: int
    delay: int
    taps: Spectra

    @classmethod
    def of(cls, echo: Echo) -> "EchoPath":
        taps = [echo_filter.fitted_taps(echo.said[part], echo.heard[part]) for part in PARTS]
        return cls(echo.source, echo.listener, echo.delay, np.concatenate(taps))

    def remove_from(self, samples: Floats) -> bool:
        """In place. Returns whether the last step has sound left while the echo sounds."""
        sides = samples[:, self.source], samples[:, self.listener]
        said, heard = echo_filter.lined_up(*sides, self.delay)
        echo = _matched(echo_filter.through(self.taps, said), heard)
        rest, trial = heard - echo, echo[TRIAL_BINS]
        is_near = echo_filter.is_near(rest[TRIAL_BINS], trial)
        cleaned = echo_filter.samples_of(rest * echo_filter.with_margins(is_near))
        samples[:, self.listener] = cleaned[: len(samples)]
        # The last frames reach past the end.
        last = slice(-(STEP + AHEAD + SIZE) // FRAME, -(AHEAD // 2 + SIZE) // FRAME)
        return bool((is_near & echo_filter.is_sounding(trial))[last].any())


def _matched(echo: Spectra, heard: Spectra) -> Spectra:
    """Since the filter was fitted, the clocks have drifted, and the volume may have been turned."""
    cross = (heard * echo.conj()).sum(axis=1)
    shift = np.fft.irfft(cross, FINENESS * SIZE).argmax() / FINENESS
    turns = np.exp(-2j * np.pi * BINS * shift / SIZE)
    gain = (cross @ turns.conj()).real / (np.vdot(echo, echo).real + 1e-12)
    return echo * (min(gain, MOST_GAIN) * turns).astype(np.complex64)[:, None]


class LiveSeparator:
    """Takes [time, channels] and gives it at 16 kHz, whatever the sizes of the blocks."""

    def __init__(self, rate: float, channels: int) -> None:
        self._format = rate, channels
        self._resample = None if rate == SAMPLE_RATE else resampler(rate, channels)
        self._held: Floats = np.empty((0, channels), np.float32)
        self._paths: dict[frozenset[int], EchoPath] = {}
        self._gate = Gate()
        # In samples from the start.
        self._first = self._given = self._seen = self._fits_at = self._waits_until = 0
        self._last_unexplained = -FORGET_AFTER

    def feed(self, samples: Floats) -> Iterator[Floats]:
        end = self._hold(samples, is_last=False)
        while self._seen + STEP <= end:
            self._seen += STEP
            cleaned, is_waiting = self._cleaned()
            if not is_waiting and self._seen - AHEAD > self._given:
                yield self._give(cleaned, self._seen - AHEAD)

    def finish(self) -> Iterator[Floats]:
        """All that is held back. Feeding can then go on."""
        self._seen, self._fits_at = self._hold(self._held[:0], is_last=True), 0
        self._resample = self._resample and resampler(*self._format)
        if self._seen > self._given:
            yield self._give(self._cleaned()[0], self._seen)

    def _hold(self, samples: Floats, *, is_last: bool) -> int:
        if self._resample:
            samples = self._resample(np.ascontiguousarray(samples), is_last)
        kept = self._latest(FITTED)
        self._held = np.concatenate([kept, self._held[self._seen - self._first :], samples])
        self._first = self._seen - len(kept)
        return self._first + len(self._held)

    def _latest(self, count: int) -> Floats:
        end = self._seen - self._first
        return self._held[max(end - count, 0) : end]

    def _cleaned(self) -> tuple[Floats, bool]:
        """What has not been given, after some that has, and whether that should wait."""
        recent = self._latest(BEHIND)
        sounds = {pair: recent.T[[*pair]] for pair in loudest_pairs(recent)}
        alike = [pair for pair, both in sounds.items() if delay_between(*both) is not None]
        cleaned, explained = self._without_echoes()
        left = [pair for pair in alike if frozenset(pair) not in explained]
        if left and self._seen >= self._fits_at:
            self._fits_at = self._seen + FIT_AFTER
            for echo in filter(None, (find_echo(self._latest(FITTED), *pair) for pair in left)):
                self._paths[frozenset((echo.source, echo.listener))] = EchoPath.of(echo)
            cleaned, _ = self._without_echoes()
        has_new_echo = any(frozenset(pair) not in self._paths for pair in left)
        unknown = (both for pair, both in sounds.items() if not self._gate.knows(*pair))
        if is_new := has_new_echo or any(is_copy(*both) for both in unknown):
            if self._seen - self._last_unexplained >= FORGET_AFTER:
                self._waits_until = self._seen + LONGEST_WAIT
            self._last_unexplained = self._seen
        return cleaned, is_new and self._seen < self._waits_until

    def _without_echoes(self) -> tuple[Floats, set[frozenset[int]]]:
        """With the pairs of channels in which that leaves nothing."""
        samples = self._latest(self._seen - self._given + BEHIND).copy()
        return samples, {
            pair for pair, path in self._paths.items() if not path.remove_from(samples)
        }

    def _give(self, cleaned: Floats, end: int) -> Floats:
        first, start, self._given = self._seen - len(cleaned), self._given, end
        return self._gate.apply(cleaned, end == self._seen)[start - first : end - first]
