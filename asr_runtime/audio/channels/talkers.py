"""Finds who talks when, where people have a channel each. Most stereo is not like that."""

from typing import NamedTuple

import numpy as np

from asr_runtime.audio.channels.crosstalk import LONGEST_DELAY, band_powers, spread, texture
from asr_runtime.audio.conditioner import FRAME
from asr_runtime.audio.speech.detector import CLEAR_SPEECH, SPEECH_BEGINS, VoiceDetector
from asr_runtime.audio.speech.phrases import between_pauses
from asr_runtime.support.tensors import Flags, Floats, Ints

# Two people at once stay under 0.15, and two microphones in a room are over 0.4.
LEAST_LIKENESS = 0.25
LOUD = 2.0  # Times a band's mean power. Only loud sound is compared, so a faint leak counts little.
MOST_CORRELATION = 0.15  # Of two voices. One voice has more, even under music 6 dB louder.
# In power.
DEAD = 1e-5  # Of the loudest channel.
LEAK = 0.1  # A voice that is this much fainter than in another channel only leaks into this one.
MOST_TALKERS = 8  # Each can cost a pass of the model.
# In frames.
SYLLABLE = 6
LONGEST_PAUSE = 30  # Within a phrase: 1 s, so that a sentence stays whole.


class Phrase(NamedTuple):
    channel: int
    first: int  # In frames.
    last: int
    # For every frame of the audio, and false outside the phrase.
    voiced: Flags
    clear: Flags


class Talkers:
    """Of a stretch of speech, [time, channels] at 16 kHz."""

    def __init__(self, samples: Floats) -> None:
        self._samples = samples
        self._powers = band_powers(samples)
        self.channels: list[int] = []  # Those with a sound of their own, the loudest first.
        self.is_shared = False  # Whether one of those sounds is about as loud in another channel.
        totals = self._powers.sum(axis=(1, 2))
        for channel in np.argsort(-totals, kind="stable")[:MOST_TALKERS].tolist():
            if totals[channel] < DEAD * totals.max():
                break
            source = next((c for c in self.channels if self._are_alike(c, channel)), None)
            if source is None:
                self.channels.append(channel)
            else:
                self.is_shared |= bool(totals[channel] > LEAK * totals[source])

    def are_two_voices(self, longer: Phrase, phrase: Phrase) -> bool:
        """Music can hide that two channels are alike, though hardly in the voice's own waveform."""
        channels, first, last = [longer.channel, phrase.channel], phrase.first, phrase.last
        if self._are_alike(longer.channel, phrase.channel, slice(first, last)):
            return False
        return (
            _correlation(self._samples[first * FRAME : last * FRAME, channels]) < MOST_CORRELATION
        )

    def _are_alike(self, one: int, other: int, frames: slice = slice(None)) -> bool:
        """Whether two channels carry the same sound, however late or coloured."""
        ours, theirs = (texture(self._powers[at, frames], LOUD) for at in (one, other))
        size = np.sqrt((ours**2).sum() * (theirs**2).sum()) + 1e-3
        padded = np.pad(theirs, ((LONGEST_DELAY, LONGEST_DELAY), (0, 0)))
        delayed = (padded[at : at + len(ours)] for at in range(2 * LONGEST_DELAY + 1))
        return any((ours * each).sum() > LEAST_LIKENESS * size for each in delayed)

    def loudest(self, channels: list[int], is_kept: Flags) -> Ints:
        """For each frame, the loudest of those channels that `is_kept`, [frames, all], leaves."""
        levels = self._powers[channels].sum(axis=2).T * is_kept[:, channels]
        loudest: Ints = np.array(channels)[spread(levels, 1, 1).argmax(axis=1)]
        return loudest

    def phrases(self) -> list[Phrase]:
        levels = self._powers[self.channels].sum(axis=2)
        # Each against its own peak, since one side of a call can be far quieter.
        levels /= levels.max(axis=1, keepdims=True)
        leaked = LEAK * spread(levels.max(axis=0), LONGEST_DELAY, SYLLABLE)
        found = []
        for channel, level in zip(self.channels, levels, strict=True):
            is_own = spread(level, SYLLABLE, SYLLABLE) > leaked
            speech = VoiceDetector()(self._samples[:, channel]) * is_own
            voiced, clear = speech >= SPEECH_BEGINS, speech >= CLEAR_SPEECH
            for first, last in between_pauses(voiced, LONGEST_PAUSE):
                inside = np.pad(np.ones(last - first, bool), (first, len(voiced) - last))
                if clear[inside].any():
                    found.append(Phrase(channel, first, last, voiced & inside, clear & inside))
        return found


def _correlation(pair: Floats) -> float:
    """At the delay that fits best. Differences leave out the bass, where most of music is."""
    changes = np.diff(pair.T)
    ours, theirs = np.fft.rfft(changes, 1 << len(pair).bit_length())
    sizes = np.linalg.norm(changes, axis=1).prod() + 1e-12
    return float(np.abs(np.fft.irfft(ours * theirs.conj())).max() / sizes)
