"""What phrases say about a voice, and how far that can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr_runtime.speakers.phrases import SHORTEST_ALONE, Phrase
from asr_runtime.speakers.segmentation import FRAME_SECONDS
from asr_runtime.tensors import Array, Flags

MIXED = 0.25  # What a second of speech is worth where another person's is mixed into it.
# In seconds.
BRIEF, LONG = 1.0, 8.0  # A vector says more of the words below the one, and no more past the other.
HALF_RELIABLE = 0.6  # Between those, this much speech gives a vector that is half chance.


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

    @classmethod
    def of(cls, phrases: Sequence[Phrase]) -> "Voices":
        """One for each phrase."""
        seconds = np.array([clear_seconds(phrase) for phrase in phrases])
        evidence = seconds**2 / (seconds + BRIEF) / (1 + seconds / LONG) / HALF_RELIABLE
        none = np.zeros(max((len(p.vector) for p in phrases if p.vector is not None), default=1))
        vectors = np.array([none if phrase.vector is None else phrase.vector for phrase in phrases])
        weights = np.sqrt(evidence * (evidence + 1))[:, None]
        return cls(vectors * weights, evidence, evidence * [p.is_narrowband for p in phrases])

    def summed(self, shares: Array) -> "Voices":
        """`shares` says how much of each belongs to each new voice: [these, new ones]."""
        return Voices(*(shares.T @ field for field in self))

    @property
    def vectors(self) -> Array:
        return np.asarray(self.total / (np.linalg.norm(self.total, axis=1, keepdims=True) + 1e-9))

    @property
    def is_narrowband(self) -> Flags:
        return np.asarray(self.narrowband > self.evidence / 2)

    @property
    def reliability(self) -> Array:
        return reliability(self.evidence)


def reliability(evidence: Array) -> Array:
    """The cosine that is to be expected between a vector and the true voice's."""
    return np.asarray(np.sqrt(evidence / (evidence + 1)))
