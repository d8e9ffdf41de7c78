"""Recognises people from a few seconds of each. Their vectors last only as long as the call."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from asr_runtime.pipeline.speakers.voices import Voices
from asr_runtime.support.tensors import Array


class NameSigns(NamedTuple):
    """Of each voice that was found beside each known one."""

    constant: Array | float
    cosine: Array | float
    chance: Array | float  # Of both vectors.
    one_narrowband: Array | float  # A telephone makes a voice unlike itself elsewhere.
    both_narrowband: Array | float


# A logistic regression for CAM++, from `benchmarks.fitting.speaker_weights`.
WEIGHTS = NameSigns(-9.54, 19.15, 5.98, 1.53, -0.26)
RECOGNISED = 1.0  # Log-odds. A wrong name does more harm than a letter.


def name_signs(found: Voices, known: Voices) -> NameSigns:
    ours, theirs = found.narrowband_share[:, None], known.narrowband_share
    return NameSigns(
        constant=1.0,
        cosine=found.vectors @ known.vectors.T,
        chance=found.chance[:, None] + known.chance,
        one_narrowband=np.abs(ours - theirs),
        both_narrowband=np.minimum(ours, theirs),
    )


def name_odds(found: Voices, known: Voices) -> Array:
    """The log-odds that they are the same person: [found, known]."""
    return np.asarray(sum(map(np.multiply, WEIGHTS, name_signs(found, known))))


def agreement(found: Voices, known: Voices) -> Array:
    """For each pair: 1 if they surely have one name, -1 if they differ, and 0 for two strangers."""
    who = softmax(np.pad(name_odds(found, known), ((0, 0), (1, 0))), axis=1)  # A stranger first.
    return np.asarray(who[:, 1:] @ who[:, 1:].T - (1 - who @ who.T))


def recognise(found: Sequence[Voices], known: Mapping[str, Voices]) -> dict[int, str]:
    """Names for some of those that were found, by their places. No name is used twice."""
    if not (found and known):
        return {}
    names, odds = list(known), name_odds(Voices.stacked(found), Voices.stacked(known.values()))
    margins = np.maximum(odds - RECOGNISED, 0)
    pairs = zip(*linear_sum_assignment(margins, maximize=True), strict=True)
    return {int(row): names[column] for row, column in pairs if margins[row, column]}
