"""Finds the voices in one window of audio. They are local: nothing links two windows yet."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr_runtime.speakers.embedding import Embedder
from asr_runtime.speakers.segmentation import FIRST_CENTRE, FRAME_SECONDS, HOP, WINDOW, Segmentation
from asr_runtime.tensors import Flags, Floats
from asr_runtime.vad.spans import runs

STEP = 296 * HOP  # 5 s. Half of that costs twice as much, and is no more accurate.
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


class WindowCutter:
    """Cuts one channel into windows as it is read, and keeps only the latest."""

    def __init__(self) -> None:
        self._held: Floats = np.empty(0, np.float32)  # From the start of the latest window.
        self._first = self._covered = 0  # That window's frame, and its samples.

    def feed(self, samples: Floats) -> Iterator[tuple[Floats, int]]:
        """Each window's samples and first frame."""
        self._held = np.concatenate([self._held, samples])
        while len(self._held) >= WINDOW + (step := STEP if self._covered else 0):
            yield self._advance(step)

    def finish(self) -> Iterator[tuple[Floats, int]]:
        """The last window ends with the audio, so that it is as full as the others."""
        if len(self._held) > self._covered:
            yield self._advance(max(-(-(len(self._held) - WINDOW) // HOP), 0) * HOP)

    def _advance(self, step: int) -> tuple[Floats, int]:
        self._held, self._covered = self._held[step:], WINDOW
        self._first += step // HOP
        return self._held[:WINDOW], self._first


class SpeakerNetworks(NamedTuple):
    segment: Segmentation
    embed: Embedder

    def analyse(self, samples: Floats, first: int) -> Window:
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
