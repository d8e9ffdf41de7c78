"""Joins the windows of one channel, and cuts its speech into phrases of one person each.

A window numbers its local speakers in its own way. They are matched to tracks by the frames that it
shares with earlier windows, so that all can be averaged. A track is no person: it is used again.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from asr_runtime.audio.speech.phrases import between_pauses
from asr_runtime.pipeline.speakers.segmentation import FIRST_CENTRE, FRAME_SECONDS, HOP
from asr_runtime.pipeline.speakers.spectrum import frame_powers, is_narrowband, timbre
from asr_runtime.pipeline.speakers.windows import Window
from asr_runtime.support.tensors import SAMPLE_RATE, Array, Flags, Floats, Ints

TRACKS = 4  # One more than a window can have.
EDGE_WEIGHT = 0.2  # Of a window's first and last frames, which have context on one side only.
# The model puts the number of speakers too low, so this much of one counts as one.
LEAST_ACTIVITY = 0.35
# In frames.
SHORTEST_PHRASE = 6
SHORTEST_PAUSE = 12
SHORTEST_PART, LONGEST_PHRASE = 60, 240  # A long phrase is cut, since it may hide a change.
SHORTEST_ALONE = 24  # A phrase that has less without overlap is embedded whole.
FIRST_SAMPLE = FIRST_CENTRE - HOP // 2  # Of the first frame.
SHORTEST_VOICE = SAMPLE_RATE // 4  # Samples. Less is too little for the embedding model.


class Phrase(NamedTuple):
    start: float  # In seconds from the start of the first window.
    end: float
    alone: float  # Seconds without overlap.
    # For each window that has it, by its first frame: the seconds of each local speaker.
    local: dict[int, Floats]
    vector: Floats | None = None  # Its voice, unless it is too short to have one.
    is_narrowband: bool = False  # As on a telephone, where all voices are more alike.
    timbre: Floats | None = None


def with_voice(phrase: Phrase, samples: Floats, embed: Callable[[Floats], Floats]) -> Phrase:
    if len(samples) < SHORTEST_VOICE:
        return phrase
    powers = frame_powers(samples)
    return phrase._replace(
        vector=embed(samples), is_narrowband=is_narrowband(powers), timbre=timbre(powers)
    )


class PhraseCutter:
    """Keeps only the last few windows."""

    def __init__(self, begins: int = 0) -> None:
        """What lies before the frame at which it `begins` is only context."""
        self._first = 0  # The recording's frame at which all that is held begins.
        self._samples: Floats = np.empty(0, np.float32)
        self._votes = np.zeros((0, TRACKS))
        self._weights = np.zeros((0, 1))
        self._windows: list[tuple[int, Floats, list[int]]] = []  # With each local speaker's track.
        self._done = [begins] * TRACKS  # The frames up to which phrases have been given out.

    def feed(self, window: Window) -> Iterator[tuple[Phrase, Floats]]:
        """The phrases that no later window can change, each with the samples to embed."""
        at, frames = window.first - self._first, len(window.activity)
        self._samples = np.concatenate([self._samples[: at * HOP], window.samples])
        more = ((0, at + frames - len(self._votes)), (0, 0))
        self._votes, self._weights = np.pad(self._votes, more), np.pad(self._weights, more)
        # Of tracks that fit equally, a newcomer gets the one that has been used least.
        fits = window.activity.T @ self._votes[at:] - 1e-3 * self._votes.sum(axis=0)
        tracks = linear_sum_assignment(fits, maximize=True)[1]
        weights = (EDGE_WEIGHT + np.bartlett(frames))[:, None]
        self._votes[at:, tracks] += weights * window.activity
        self._weights[at:] += weights
        self._windows.append((window.first, window.activity, tracks.tolist()))
        yield from self._phrases(at)
        self._forget(min(*self._done, window.first) - self._first)

    def finish(self) -> Iterator[tuple[Phrase, Floats]]:
        return self._phrases(None)

    def _phrases(self, settled: int | None) -> Iterator[tuple[Phrase, Floats]]:
        activity = (self._votes / self._weights)[:settled]
        speaking = np.floor(activity.sum(axis=1, keepdims=True) + 1 - LEAST_ACTIVITY)
        is_active = (-activity).argsort(axis=1).argsort(axis=1) < speaking
        is_alone = is_active.sum(axis=1) == 1
        for track in range(TRACKS):
            done, reached = self._done[track] - self._first, len(activity)
            is_own = is_active[:, track] & (np.arange(len(activity)) >= done)
            for first, last in between_pauses(is_own, SHORTEST_PAUSE):
                may_grow = settled is not None and last + SHORTEST_PAUSE > settled
                *parts, rest = _divided(activity[:, track], first, last)
                if may_grow:
                    reached = rest[0]
                elif last - first >= SHORTEST_PHRASE:
                    parts.append(rest)
                for part in parts:
                    frames = np.arange(*part)[is_own[slice(*part)]]
                    yield self._phrase(track, frames, is_alone[frames])
            self._done[track] = self._first + max(reached, done)

    def _phrase(self, track: int, frames: Ints, is_alone: Flags) -> tuple[Phrase, Floats]:
        local = {}
        for first, activity, tracks in self._windows:
            own = frames + self._first - first
            inside = (own >= 0) & (own < len(activity))
            # In overlap, only the track says which of the local speakers this is.
            counts = is_alone[inside, None] | (np.array(tracks) == track)
            if (seconds := (activity[own[inside]] * counts).sum(axis=0) * FRAME_SECONDS).any():
                local[first] = seconds
        heard = frames[is_alone] if is_alone.sum() >= SHORTEST_ALONE else frames
        places = (FIRST_SAMPLE + heard[:, None] * HOP + np.arange(HOP)).ravel()
        start, end = (
            round((FIRST_SAMPLE + (self._first + int(frame)) * HOP) / SAMPLE_RATE, 3)
            for frame in (frames[0], frames[-1] + 1)
        )
        phrase = Phrase(start, end, int(is_alone.sum()) * FRAME_SECONDS, local)
        return phrase, self._samples[places[places < len(self._samples)]]

    def _forget(self, frames: int) -> None:
        self._first += frames
        self._samples = self._samples[frames * HOP :]
        self._votes, self._weights = self._votes[frames:], self._weights[frames:]
        self._windows = [each for each in self._windows if each[0] + len(each[1]) > self._first]


def _divided(activity: Array, first: int, last: int) -> list[tuple[int, int]]:
    """Where the activity is least: at a breath, or where some windows heard another person."""
    parts = []
    while last - first > LONGEST_PHRASE + SHORTEST_PART:
        earliest = first + SHORTEST_PART
        cut = earliest + int(activity[earliest : first + LONGEST_PHRASE].argmin())
        parts.append((first, cut))
        first = cut
    return [*parts, (first, last)]
