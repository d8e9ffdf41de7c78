"""Finds the people among a recording's phrases, and so how many there are."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from asr_runtime.pipeline.speakers.assignment import assign
from asr_runtime.pipeline.speakers.groups import Groups
from asr_runtime.pipeline.speakers.links import Links
from asr_runtime.pipeline.speakers.phrases import Phrase
from asr_runtime.pipeline.speakers.voices import Voices, clear_seconds
from asr_runtime.support.tensors import Array, Flags, Ints

BLOCK = 300  # Phrases grouped at once, so that the cost grows linearly with the recording.
MOST_GROUPS = 150  # That are carried from one block to the next.
TIGHT = 0.3  # A cosine distance within which phrases are surely one person's.
SHORTEST_SEED = 0.45  # Seconds. A briefer phrase can join a person, but cannot make one.
# In log-odds.
SURELY_SAME = -4.0
CLOSE_CALL = 1.0


class Clusters(NamedTuple):
    labels: Ints  # Each phrase's person, or -1 if it says too little to tell.
    is_close_call: bool  # Whether one more or fewer was allowed, and nearly as likely.
    told_apart: int  # The others are only there to make up the fewest that were asked for.


def cluster(groups: Groups, count: tuple[int, int]) -> Clusters:
    """Merges the group that is least likely a person of its own, until all are likely.

    `count` has the fewest and the most.
    """
    fewest, most = count
    nearest, labels = -math.inf, None  # The greatest odds of a merge that was free to be left.
    while True:
        odds, group, rival = groups.least_distinct()
        if labels is None and len(groups) <= fewest:
            labels, is_close_call = groups.labels.copy(), nearest > -CLOSE_CALL
        if odds > 0 and len(groups) <= most:
            break
        if len(groups) <= most:  # One that a handover decides may join an introduction to a talk.
            nearest = max(nearest, odds - groups.handover_odds(group, rival))
        groups.merge(group, rival)
    if labels is None:
        labels, is_close_call = groups.labels, min(odds, -nearest) < CLOSE_CALL
    return Clusters(labels, is_close_call, len(groups))


def made_up_to(fewest: int, voices: Voices, labels: Ints) -> Ints:
    """Those who are missing said little, so each gets a phrase that is unlike its group."""
    members = labels[:, None] == np.arange(found := labels.max() + 1)
    fits = np.where(members, voices.vectors @ voices.summed(members).vectors.T, -np.inf)
    spare = np.setdiff1d(np.flatnonzero(labels >= 0), fits.argmax(axis=0))
    chosen = spare[fits[spare, labels[spare]].argsort()][: max(fewest - found, 0)]
    labels = labels.copy()
    labels[chosen] = found + np.arange(len(chosen))
    return labels


def seeds_among(phrases: Sequence[Phrase], has_words: Flags) -> Ints:
    """Those that can start a group. A cough or a laugh cannot, unless there is nothing else."""
    seconds = np.array([clear_seconds(phrase) for phrase in phrases])
    seconds = seconds * has_words if seconds[has_words].any() else seconds
    return np.flatnonzero((seconds > 0) & (seconds >= min(SHORTEST_SEED, seconds.max())))


def first_groups(
    voices: Voices, links: Links, seeds: Ints, known: Voices | None, is_whole: bool = True
) -> Groups:
    """More than there are people."""
    labels = np.full(len(voices.evidence), -1)
    for block in np.array_split(seeds, -(-len(seeds) // BLOCK)):
        labels[block] = labels.max() + 1 + _tight_clusters(voices.total[block])
        groups = Groups(voices, links, labels, known, is_whole=False)
        while len(groups) > MOST_GROUPS:
            groups.merge(*groups.least_distinct()[1:])
        labels = groups.labels
    while (merge := groups.least_distinct())[0] < SURELY_SAME:
        groups.merge(*merge[1:])
    # Before the close calls, phrases that were merged early may move to a voice that fits better.
    chosen = assign(voices, links, groups.labels).argmax(axis=1)
    return Groups(voices, links, np.where(labels >= 0, chosen, -1), known, is_whole)


def _tight_clusters(vectors: Array) -> Ints:
    if len(vectors) == 1:
        return np.zeros(1, int)
    return np.asarray(fcluster(linkage(vectors, "average", "cosine"), TIGHT, "distance") - 1)
