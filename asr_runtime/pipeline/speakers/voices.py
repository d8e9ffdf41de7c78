"""What phrases say about a voice, and how far that can be trusted."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr_runtime.pipeline.speakers.phrases import SHORTEST_ALONE, Phrase
from asr_runtime.pipeline.speakers.segmentation import FRAME_SECONDS
from asr_runtime.pipeline.speakers.spectrum import BANDS
from asr_runtime.support.tensors import Array

MIXED = 0.1  # What a second of speech is worth where another person's is mixed into it.
# In seconds.
BRIEF, LONG = 1.0, 8.0  # A vector says more of the words below the one, and no more past the other.
HALF_RELIABLE = 0.6  # Between those, this much speech gives a vector that is half chance.
DIRECTIONS_FILE = Path(__file__).with_name("channel_directions.txt")
CHANNEL_DIRECTIONS = np.loadtxt(DIRECTIONS_FILE)  # In which a telephone or a room moves a vector.


def clear_seconds(phrase: Phrase) -> float:
    if phrase.vector is None:
        return 0.0
    is_mixed = phrase.alone < SHORTEST_ALONE * FRAME_SECONDS
    return MIXED * (phrase.end - phrase.start) if is_mixed else phrase.alone


class Voices(NamedTuple):
    """Each field has a row for each voice. The sum of several rows is the voice of them all."""

    total: Array  # The weighted sum of its phrases' vectors.
    evidence: Array  # The power of the voice in that sum, over the power of chance.
    narrowband: Array  # How much of that evidence came through a telephone.
    timbre: Array  # The sum of its phrases', weighted by their evidence.

    @classmethod
    def of(cls, phrases: Sequence[Phrase]) -> "Voices":
        """One for each phrase."""
        seconds = np.array([clear_seconds(phrase) for phrase in phrases])
        evidence = seconds**2 / (seconds + BRIEF) / (1 + seconds / LONG) / HALF_RELIABLE
        none = np.zeros(max((len(p.vector) for p in phrases if p.vector is not None), default=1))
        vectors = np.array([none if phrase.vector is None else phrase.vector for phrase in phrases])
        timbres = [np.zeros(BANDS) if p.timbre is None else p.timbre for p in phrases]
        return cls(
            _without_channel(vectors) * np.sqrt(evidence * (evidence + 1))[:, None],
            evidence,
            evidence * [phrase.is_narrowband for phrase in phrases],
            evidence[:, None] * timbres,
        )

    @classmethod
    def stacked(cls, several: Iterable["Voices"]) -> "Voices":
        return cls(*map(np.concatenate, zip(*several, strict=True)))

    def summed(self, shares: Array) -> "Voices":
        """`shares` says how much of each belongs to each new voice: [these, new ones]."""
        return Voices(*(shares.T @ field for field in self))

    @property
    def vectors(self) -> Array:
        return _normalised(self.total)

    @property
    def narrowband_share(self) -> Array:
        return np.asarray(self.narrowband / (self.evidence + 1e-9))

    @property
    def chance(self) -> Array:
        """The share of its vector that is not the voice."""
        return np.asarray(1 / (1 + self.evidence))

    @property
    def reliability(self) -> Array:
        """The cosine that is to be expected between its vector and the true voice's."""
        return np.asarray(np.sqrt(1 - self.chance))


def _without_channel(vectors: Array) -> Array:
    if vectors.shape[1] != len(CHANNEL_DIRECTIONS):  # They are another model's.
        return vectors
    return _normalised(vectors - vectors @ CHANNEL_DIRECTIONS @ CHANNEL_DIRECTIONS.T)


def _normalised(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))
