"""Follows one channel as it is read, and says who spoke when."""

import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from asr_runtime.speakers.clustering import find_voices
from asr_runtime.speakers.outliers import with_outliers
from asr_runtime.speakers.segmentation import FRAME_SECONDS, HOP, WINDOW
from asr_runtime.speakers.voting import Speaker, vote
from asr_runtime.speakers.windows import SpeakerNetworks, Window
from asr_runtime.tensors import Floats

STEP_FRAMES = 296  # 5 s. Half of that costs twice as much, and is no more accurate.
STEP = STEP_FRAMES * HOP


class Diarizer:
    """One thread feeds it, and any may ask for its speakers. It keeps one window of audio."""

    def __init__(self, networks: SpeakerNetworks, count: tuple[int, int], start: float) -> None:
        self._networks, self._count, self._start = networks, count, start
        self.seconds = start  # How far it has been analysed. Infinite once it has finished.
        self._pool = ThreadPoolExecutor(networks.threads, "asr-runtime-speakers")
        self._running: deque[Future[Window]] = deque()
        self._windows: list[Window] = []
        self._held: Floats = np.empty(0, np.float32)  # From the start of the latest window.
        self._first = self._covered = 0  # That window's frame, and its samples.

    def feed(self, samples: Floats) -> None:
        """Waits while the networks are behind."""
        self._held = np.concatenate([self._held, samples])
        while len(self._held) >= WINDOW + (step := STEP if self._covered else 0):
            self._submit(step)
            self._collect(keep=self._networks.threads)

    def finish(self) -> None:
        """The last window ends with the audio, so that it is as full as the others."""
        if len(self._held) > self._covered:
            self._submit(max(-(-(len(self._held) - WINDOW) // HOP), 0) * HOP)
        self._collect(keep=0)
        self.seconds = math.inf

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def speakers(self) -> list[Speaker]:
        """As far as the audio has been analysed."""
        windows = self._windows.copy()
        phrases = [phrase for window in windows for phrase in window.phrases]
        if not phrases:
            return []
        speakers = vote(windows, find_voices(phrases, *self._count), self._start)
        return with_outliers(speakers, windows, self._start, self._count[0])

    def _submit(self, step: int) -> None:
        self._held, self._covered = self._held[step:], WINDOW
        self._first += step // HOP
        samples = self._held[:WINDOW]
        self._running.append(self._pool.submit(self._networks.analyse, samples, self._first))

    def _collect(self, keep: int) -> None:
        while len(self._running) > keep:
            self._windows.append(window := self._running.popleft().result())
            self.seconds = self._start + (window.first + window.frames) * FRAME_SECONDS
