"""Gives each phrase a voice, and lets the windows that overlap vote on who speaks when."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from asr_runtime.speakers.clustering import Voice
from asr_runtime.speakers.segmentation import FIRST_CENTRE, FRAME_SECONDS, HOP
from asr_runtime.speakers.windows import Window
from asr_runtime.tensors import SAMPLE_RATE, Array, Flags, Floats
from asr_runtime.transcript import TURN_PAUSE, Turn, merged_turns
from asr_runtime.vad.spans import runs

LOYALTY = 0.15  # How much better another voice must fit a phrase than its local speaker's does.
# The model puts the number of speakers too low, so this much of one counts as one.
LEAST_ACTIVITY = 0.35
EDGE_WEIGHT = 0.2  # Of a window's first and last frames, which have context on one side only.
MOST_OVERLAPPING = 3
SHORTEST_TURN = 0.1  # Seconds.
FIRST_FRAME_SECONDS = (FIRST_CENTRE - HOP / 2) / SAMPLE_RATE


class Speaker(NamedTuple):
    voice: Voice
    spans: list[tuple[float, float]]  # In seconds.
    is_guess: bool = False


def vote(windows: Sequence[Window], voices: Sequence[Voice], start: float) -> list[Speaker]:
    """`start` is the time of the first window."""
    vectors = np.array([voice.vector for voice in voices])
    ends = [*(window.first for window in windows[1:]), windows[-1].first + windows[-1].frames]
    ballots: list[tuple[Window, Array]] = []
    turns = []
    for window, end in zip(windows, ends, strict=True):
        ballots = [*ballots, (window, _ballot(window, vectors))][-MOST_OVERLAPPING:]
        active = _elected(ballots, window.first, end)
        offset = start + FIRST_FRAME_SECONDS + window.first * FRAME_SECONDS
        for index in np.flatnonzero(active.any(axis=0)):
            for frames in runs(active[:, index]):
                first, last = (round(float(offset + at * FRAME_SECONDS), 3) for at in frames)
                turns.append(Turn(first, last, str(index)))
    speakers = [Speaker(voice, []) for voice in voices]
    for turn in merged_turns(turns, TURN_PAUSE):
        if turn.end - turn.start >= SHORTEST_TURN:
            speakers[int(turn.speaker)].spans.append((turn.start, turn.end))
    return [speaker for speaker in speakers if speaker.spans]


def _ballot(window: Window, vectors: Floats) -> Array:
    """Each voice's activity: [frames, voices]."""
    ballot = np.zeros((window.frames, len(vectors)))
    usual = _local_voices(window, vectors)
    for phrase in window.phrases:
        fits = vectors @ phrase.vector * Voice.of([phrase]).reliability
        fits[usual[phrase.local_speaker]] += LOYALTY
        frames = slice(phrase.first, phrase.first + len(phrase.activity))
        ballot[frames, fits.argmax()] += phrase.activity
    return ballot


def _local_voices(window: Window, vectors: Floats) -> dict[int, int]:
    """A window's speakers get different voices, as far as there are enough."""
    speakers = sorted({phrase.local_speaker for phrase in window.phrases})
    if not speakers:
        return {}
    heard = [Voice.of([p for p in window.phrases if p.local_speaker == s]) for s in speakers]
    fits = np.array([voice.vector * voice.reliability for voice in heard]) @ vectors.T
    chosen = fits.argmax(axis=1)
    rows, columns = linear_sum_assignment(fits, maximize=True)
    chosen[rows] = columns
    return dict(zip(speakers, chosen, strict=True))


def _elected(ballots: Sequence[tuple[Window, Array]], first: int, last: int) -> Flags:
    """Who speaks in those frames of the recording: [frames, voices]."""
    votes = np.zeros((last - first, ballots[0][1].shape[1]))
    weights = np.full((last - first, 1), 1e-9)
    for window, ballot in ballots:
        part = slice(first - window.first, last - window.first)
        weight = (EDGE_WEIGHT + np.bartlett(window.frames))[part, None]
        weights[: len(weight)] += weight
        votes[: len(weight)] += weight * ballot[part]
    votes /= weights
    speaking = np.floor(votes.sum(axis=1, keepdims=True) + 1 - LEAST_ACTIVITY)
    ranks = (-votes).argsort(axis=1).argsort(axis=1)
    elected: Flags = (ranks < speaking) & (votes > LEAST_ACTIVITY / 2)
    return elected
