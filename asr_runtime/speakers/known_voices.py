"""Recognises people from a few seconds of each. Their vectors last only as long as the call."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from asr_runtime.options.speakers import ANY_COUNT
from asr_runtime.speakers.finding import find_speakers
from asr_runtime.speakers.phrases import Phrase
from asr_runtime.speakers.voices import Voices
from asr_runtime.tensors import Array

# The likeness that about one stranger in a hundred reaches, by how many of the two were on a
# telephone. Its sound makes all voices alike, and each unlike itself elsewhere.
RECOGNISED = np.array([0.62, 0.45, 0.75])
SHORTEST_SAMPLE = 1.0  # Seconds.


def main_voice(phrases: Sequence[Phrase]) -> Voices | None:
    """Where others speak in a person's sample too, it is the voice that speaks most."""
    speakers = find_speakers(phrases, ANY_COUNT).speakers
    is_enough = speakers and speakers[0].seconds >= SHORTEST_SAMPLE
    return speakers[0].voice if is_enough else None


def recognise(found: Sequence[Voices], known: Mapping[str, Voices]) -> dict[int, str]:
    """Names for some of those that were found, by their places. No name is used twice."""
    if not (found and known):
        return {}
    names = list(known)
    margins = np.maximum(_margins(_stacked(found), _stacked(list(known.values()))), 0)
    pairs = zip(*linear_sum_assignment(margins, maximize=True), strict=True)
    return {int(row): names[column] for row, column in pairs if margins[row, column]}


def _stacked(voices: Sequence[Voices]) -> Voices:
    return Voices(*map(np.concatenate, zip(*voices, strict=True)))


def _margins(found: Voices, known: Voices) -> Array:
    likeness = found.vectors @ known.vectors.T / np.outer(found.reliability, known.reliability)
    telephones = found.is_narrowband[:, None].astype(int) + known.is_narrowband
    return np.asarray(likeness - RECOGNISED[telephones])
