"""Moves a model's word times onto the detected speech, and into the time of the recording."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.audio.speech.spans import Span, frame_levels, runs
from asr_runtime.models.seam import Attempt
from asr_runtime.text.scripts import ends_clause, ends_sentence, width

Interval = tuple[float, float]

NUMBER = re.compile(r"\d.*\d")
# Sound this far below the loudest within this many frames is no part of a word.
BREATH_LEVEL, BREATH_FRAMES = 0.03, 24
# In seconds.
SHORTEST_WORD = 0.04
SHORTEST_PAUSE = 0.12  # Shorter silences occur inside words.
# A pause more likely follows punctuation, by as much as a word's time can be wrong.
TIMED_PULL = 0.1
GUESSED_PULL = 0.8
START_REACH, END_REACH = 0.4, 0.8  # How far a word is stretched to meet a pause.


def place_words(attempt: Attempt, span: Span, *, are_timed: bool) -> Attempt:
    if not (words := attempt.words):
        return attempt
    speech = speech_stretches(span)
    if are_timed:
        times, pull = [(word.start, word.end) for word in words], TIMED_PULL
    else:
        edges = _even_edges([width(word.text) for word in words], speech)
        times, pull = list(pairwise(edges)), GUESSED_PULL
    speech = _across_numbers(speech, times, [word.text for word in words])
    pulls = [0.0, *(pull * (ends_sentence(w.text) + ends_clause(w.text) / 2) for w in words)]
    placed = (
        word._replace(
            start=_rounded_down(span.time_at(start)), end=_rounded_down(span.time_at(end))
        )
        for word, (start, end) in zip(words, _on_speech(times, speech, pulls), strict=True)
    )
    return replace(attempt, words=tuple(placed))


def speech_stretches(span: Span) -> list[Interval]:
    """The stretches between pauses, in seconds from the span's start."""
    levels = frame_levels(span.samples)
    if span.voiced.all():  # No detector has marked the pauses, so loudness must.
        voiced = levels > max(2 * np.quantile(levels, 0.05), 0.003 * levels.max())
    else:  # The detector takes a breath for speech.
        nearby = sliding_window_view(np.pad(levels, BREATH_FRAMES), 2 * BREATH_FRAMES + 1)
        voiced = span.voiced & (levels > BREATH_LEVEL * nearby.max(axis=1))
    if voiced.mean() < 0.05:
        voiced = span.voiced
    stretches: list[Interval] = []
    for first, last in runs(voiced):
        start, end = first * FRAME_SECONDS, min(last * FRAME_SECONDS, span.seconds)
        if stretches and start - stretches[-1][1] < SHORTEST_PAUSE:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches or [(0.0, span.seconds)]


def _across_numbers(
    speech: Sequence[Interval], times: Sequence[Interval], texts: Sequence[str]
) -> list[Interval]:
    """A number in figures is one word, though it may be said with pauses in it."""
    numbers = [time for time, text in zip(times, texts, strict=True) if NUMBER.search(text)]
    stretches = [speech[0]]
    for start, end in speech[1:]:
        paused = stretches[-1][1]
        if any(a + START_REACH < paused and start < b - START_REACH for a, b in numbers):
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches


def _even_edges(lengths: Sequence[int], speech: Sequence[Interval]) -> list[float]:
    """Where the model gives no times, the time of speech is shared out by the words' lengths."""
    spoken = np.cumsum([0, *(end - start for start, end in speech)])
    shares = np.cumsum([0, *lengths]) / max(sum(lengths), 1) * spoken[-1]
    return [float(edge) for edge in np.interp(shares, np.repeat(spoken, 2)[1:-1], np.ravel(speech))]


def _on_speech(
    times: Sequence[Interval], speech: Sequence[Interval], pulls: Sequence[float]
) -> list[Interval]:
    """Each word's start and end, once every pause has been given to the nearest edge.

    `pulls` says for each edge how many seconds nearer it counts than it is.
    """
    first, last = speech[0][0], speech[-1][1]
    silences = [(-np.inf, first), *((a[1], b[0]) for a, b in pairwise(speech)), (last, np.inf)]
    # An edge reaches from one word's end to the next one's start.
    edges = np.clip([times[0][0], *np.ravel(times), times[-1][1]], first, last).reshape(-1, 2)
    gaps: dict[int, Interval] = {}
    for start, end in silences:
        # Less than zero where they overlap, so a gap that holds the pause beats any pull.
        distances = np.maximum(edges[:, 0], start) - np.minimum(edges[:, 1], end) - pulls
        index = 0 if start < first else len(times) if end > last else int(distances.argmin())
        gaps[index] = (gaps.get(index, (start,))[0], end)
    around = [_gap(edge, gaps.get(index)) for index, edge in enumerate(edges.tolist())]

    words: list[Interval] = []
    for remaining, (before, after) in zip(range(len(times), 0, -1), pairwise(around), strict=True):
        # Words that the model crowded together still get a moment each, in order.
        earliest = words[-1][1] if words else first
        start = max(min(before[1], last - remaining * SHORTEST_WORD), earliest)
        end = max(min(after[0], last - (remaining - 1) * SHORTEST_WORD), start + SHORTEST_WORD)
        words.append((min(start, last), min(end, last)))
    return words


def _gap(edge: Interval, pause: Interval | None) -> Interval:
    """Words reach out to a pause, but not across sound that the model did not give to them."""
    if pause is None:
        return edge
    # Where the words touch, their edge is merely misplaced, and moves to the pause.
    end = edge[0] if min(pause[0], edge[1]) - edge[0] > END_REACH else pause[0]
    return end, edge[1] if edge[1] - max(pause[1], edge[0]) > START_REACH else pause[1]


def _rounded_down(seconds: float) -> float:
    """To milliseconds; down, so that no time lies past the end of the audio."""
    return math.floor(seconds * 1000 + 1e-6) / 1000
