"""Recognises people from a few seconds of each. Their vectors last only as long as the call."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from asr_runtime.errors import OptionError
from asr_runtime.speakers.clustering import Voice, similarities

RECOGNISED = 0.62  # A similarity.
SHORTEST_SAMPLE = 1.0  # Seconds.


def main_voice(name: str, voices: Iterable[Voice]) -> Voice:
    """Where others speak in a person's sample too, it is the voice that speaks most."""
    voice = max(voices, key=lambda voice: voice.seconds, default=None)
    if voice is None or voice.seconds < SHORTEST_SAMPLE:
        problem = "is too short" if voice else "is silent, or too short to hold speech"
        raise OptionError(
            f"the voice sample for {name!r} {problem}; give 3 to 10 seconds of that person alone"
        )
    return voice


def recognise(found: Sequence[Voice], known: Mapping[str, Voice]) -> dict[int, str]:
    """Names for some of those that were found, by their places. No name is used twice."""
    if not (found and known):
        return {}
    names = list(known)
    margins = np.maximum(similarities(found, list(known.values())) - RECOGNISED, 0)
    pairs = zip(*linear_sum_assignment(margins, maximize=True), strict=True)
    return {int(row): names[column] for row, column in pairs if margins[row, column]}
