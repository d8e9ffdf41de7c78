"""Finds a recording's voices among its phrases, and so how many speakers there are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from asr_runtime.speakers.windows import Phrase
from asr_runtime.tensors import Array, Floats

BLOCK = 400  # Phrases clustered at once, so that the cost grows linearly with the recording.
TIGHT = 0.3  # A cosine distance within which phrases are surely one speaker's.
# Similarities, chosen for CAM++ on the benchmark's calls and meetings.
SAME_VOICE = 0.62
SURELY_SAME = 0.9  # Not even a given count parts these.
SAME_IF_BRIEF = 0.4
STRANGER = 0.35  # A brief phrase that is this unlike every voice is a new one.
# In seconds.
HALF_RELIABLE = 1.0  # In this much speech, a vector is half voice and half chance.
SHORTEST_ANCHOR = 1.5
SHORTEST_STRANGER = 0.3
LONGEST_WEIGHT = 6.0  # A vector gets no better after this.
# A long recording has many coughs and laughs, so there a voice needs more speech to count.
BRIEF_SHARE, BRIEF_SECONDS = 0.01, 15.0
SLIGHT_SHARE, SLIGHT_SECONDS = 0.004, 2.5


class Voice(NamedTuple):
    total: Floats  # The weighted sum of its phrases' vectors.
    seconds: float  # Of different audio: the windows hear most of it twice.

    @classmethod
    def of(cls, phrases: Sequence[Phrase]) -> Voice:
        seconds = np.array([phrase.seconds for phrase in phrases], np.float32)
        weights = np.minimum(seconds, LONGEST_WEIGHT) + 0.05
        total = weights @ np.array([phrase.vector for phrase in phrases])
        return cls(total, max(float(seconds.sum()) / 2, float(seconds.max()), 0.1))

    @property
    def vector(self) -> Floats:
        return self.total / np.linalg.norm(self.total)

    @property
    def reliability(self) -> float:
        """The cosine that is to be expected between its vector and the true voice's."""
        return float(np.sqrt(self.seconds / (self.seconds + HALF_RELIABLE)))


def similarities(ours: Sequence[Voice], theirs: Sequence[Voice]) -> Array:
    """Cosines, corrected for how little was heard, so that one threshold serves every length."""
    rows, columns = (np.array([v.vector / v.reliability for v in side]) for side in (ours, theirs))
    return np.asarray(rows @ columns.T)


def find_voices(phrases: Sequence[Phrase], fewest: int, most: int) -> list[Voice]:
    """There may be too few, since a voice is never divided just to make up the count."""
    least = min(SHORTEST_ANCHOR, max(phrase.seconds for phrase in phrases))
    anchors = [phrase for phrase in phrases if phrase.seconds >= least]
    brief = [phrase for phrase in phrases if SHORTEST_STRANGER <= phrase.seconds < least]
    voices: list[Voice] = []
    for at in range(0, len(anchors), BLOCK):
        voices += _tight_clusters(anchors[at : at + BLOCK])
        voices = _merged(voices, lambda count: SAME_VOICE if count > fewest else SURELY_SAME)
    strangers: list[Voice] = []
    for at in range(0, len(brief), BLOCK):
        lone = [Voice.of([phrase]) for phrase in brief[at : at + BLOCK]]
        nearest = similarities(lone, voices).max(axis=1)
        strangers += [voice for voice, near in zip(lone, nearest, strict=True) if near < STRANGER]
        strangers = _merged(strangers, lambda _: SAME_IF_BRIEF)
    voices = _without_slight(voices + strangers, fewest)
    while len(voices) > most:
        voices = _with_cheapest_merge(voices)
    return voices


def _tight_clusters(phrases: Sequence[Phrase]) -> list[Voice]:
    if len(phrases) == 1:
        return [Voice.of(phrases)]
    tree = linkage([phrase.vector for phrase in phrases], "average", "cosine")
    labels = fcluster(tree, TIGHT, "distance")
    return [Voice.of([*compress(phrases, labels == label)]) for label in np.unique(labels)]


def _merged(voices: list[Voice], threshold: Callable[[int], float]) -> list[Voice]:
    """Joins the most alike while they reach the threshold, which may depend on their number."""
    while len(voices) > 1:
        alike = similarities(voices, voices)
        np.fill_diagonal(alike, -np.inf)
        if alike.max() < threshold(len(voices)):
            break
        voices = _joined(voices, int(alike.argmax()))
    return voices


def _with_cheapest_merge(voices: list[Voice]) -> list[Voice]:
    """By Ward's cost, so that an outlier goes before two real voices are made one."""
    seconds, vectors = np.array([v.seconds for v in voices]), np.array([v.vector for v in voices])
    costs = (1 - vectors @ vectors.T) * np.outer(seconds, seconds) / np.add.outer(seconds, seconds)
    np.fill_diagonal(costs, np.inf)
    return _joined(voices, int(costs.argmin()))


def _joined(voices: list[Voice], cell: int) -> list[Voice]:
    pair = divmod(cell, len(voices))
    one, other = (voices[at] for at in pair)
    both = Voice(one.total + other.total, one.seconds + other.seconds)
    return [voice for at, voice in enumerate(voices) if at not in pair] + [both]


def _without_slight(voices: list[Voice], fewest: int) -> list[Voice]:
    speech = sum(voice.seconds for voice in voices)
    kept: list[Voice] = []
    for voice in sorted(voices, key=lambda voice: -voice.seconds):
        is_slight = voice.seconds < min(SLIGHT_SHARE * speech, SLIGHT_SECONDS)
        is_brief = voice.seconds < min(BRIEF_SHARE * speech, BRIEF_SECONDS)
        is_needed = len(kept) < fewest
        if is_needed or not (
            is_slight or (is_brief and similarities([voice], kept).max() > SAME_IF_BRIEF)
        ):
            kept.append(voice)
    return kept
