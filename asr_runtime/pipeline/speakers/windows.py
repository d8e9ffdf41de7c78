"""Cuts a channel into the overlapping windows that the segmentation model takes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asr_runtime.pipeline.speakers.segmentation import HOP, WINDOW
from asr_runtime.support.tensors import Floats

STEP = 148 * HOP  # 2.5 s, so that four windows hear each moment.


class Window(NamedTuple):
    first: int  # The recording's frame at which it begins.
    samples: Floats
    activity: Floats  # Of its local speakers: [frames, 3].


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
