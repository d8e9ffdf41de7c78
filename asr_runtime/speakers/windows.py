"""Finds the voices in one window of audio. They are local: nothing links two windows yet."""

import threading
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr_runtime.speakers.embedding import Embedder
from asr_runtime.speakers.segmentation import FIRST_CENTRE, FRAME_SECONDS, HOP, Segmentation
from asr_runtime.tensors import Flags, Floats
from asr_runtime.vad.spans import runs

ACTIVE = 0.5  # A probability.
# In frames.
SHORTEST_PHRASE = 15  # 0.25 s. Less is too little for the embedding model.
SHORTEST_PAUSE = 12
SHORTEST_ALONE = 24  # A phrase that has less without overlap is embedded whole.


class Phrase(NamedTuple):
    """One local speaker's speech between pauses.

    Each is embedded by itself, since the segmentation can take two people for one.
    """

    local_speaker: int
    first: int  # The frame of its window at which `activity` begins.
    activity: Floats  # It reaches halfway through the pauses on each side.
    vector: Floats
    seconds: float  # Without overlap.


class Window(NamedTuple):
    first: int  # The recording's frame at which it begins.
    frames: int
    phrases: list[Phrase]


class SpeakerNetworks:
    def __init__(self, segmentation: Segmentation, embedder: Embedder, threads: int) -> None:
        self.segment, self.embed, self.threads = segmentation, embedder, threads
        self._cores = threading.Semaphore(threads)  # Shared by all calls, which bounds memory.

    def analyse(self, samples: Floats, first: int) -> Window:
        with self._cores:
            activity = self.segment(samples)
            return Window(first, len(activity), list(self._phrases(samples, activity)))

    def _phrases(self, samples: Floats, activity: Floats) -> Iterator[Phrase]:
        is_alone = (activity > ACTIVE).sum(axis=1) == 1
        for speaker, own in enumerate(activity.T):
            for first, last in _phrase_edges(own > ACTIVE):
                active = np.pad(own[first:last] > ACTIVE, (first, len(own) - last))
                alone = int((active & is_alone).sum())
                heard = active & is_alone if alone >= SHORTEST_ALONE else active
                vector = self.embed(samples_in(samples, heard))
                yield Phrase(speaker, first, own[first:last], vector, alone * FRAME_SECONDS)


def samples_in(samples: Floats, frames: Flags) -> Floats:
    heard = samples[FIRST_CENTRE - HOP // 2 :][: len(frames) * HOP]
    return heard[np.repeat(frames, HOP)[: len(heard)]]


def _phrase_edges(active: Flags) -> list[tuple[int, int]]:
    cuts = [0]
    for (_, end), (start, last) in pairwise(runs(active)):
        shorter = min(int(active[cuts[-1] : end].sum()), last - start)
        if start - end >= SHORTEST_PAUSE and shorter >= SHORTEST_PHRASE:
            cuts.append((end + start) // 2)
    return list(pairwise([*cuts, len(active)])) if active.sum() >= SHORTEST_PHRASE else []
