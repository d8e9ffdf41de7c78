"""Finds the phrases at which two hearings differ, and the odds that the second is right."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from asr_runtime.models.seam import ModelInfo
from asr_runtime.pipeline.decoding.doubts import LETTER, SHORTEST_GAP, stray_words
from asr_runtime.pipeline.decoding.identify import is_stray_english
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.timing import Interval
from asr_runtime.text.alignment import align
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.said import as_said, is_numeric, stands_alone
from asr_runtime.text.scripts import ends_sentence, spoken_length
from asr_runtime.text.words import TimedWord, Words, texts_of

NEAR = 0.6  # Seconds. The same word further away is another one.


class Dispute(NamedTuple):
    own: slice  # Of the words so far.
    other: slice  # Of those that were heard again. Either may be empty.


class Signs(NamedTuple):
    """That the other reading has fewer errors. Those from `excess` on are its less ours."""

    constant: float
    is_same_model: float
    omits_ending: float  # A model may invent one for speech that breaks off.
    own_mean: float  # Of the words' doubts, each the negative logarithm of its certainty.
    own_most: float
    other_mean: float
    likeness: float  # Of their spellings.
    agreement: float  # Of the two hearings as a whole.
    size: float  # The logarithm of how much dearer the other model is.
    not_english: float  # Where a checker is the weaker model.
    numbers: float  # Whether both are.
    has_strayed: float  # Anywhere in our words, which shows a model that is surely wrong.
    excess: float  # Of letters, over what could be said in that time.
    lack: float
    words: float
    pieces: float  # For each word, since a rare word has many.
    strays: float  # English words amid another language.


# A logistic regression, from `benchmarks.fitting.hearing_weights`.
WEIGHTS = Signs(
    1.36, -1.85, -0.21, 1.15, 1.41, -2.54, -0.4, -0.82, -0.07,
    -2.26, -0.79, 1.83, -0.13, -3.37, 0.83, 0.42, -1.16,
)  # fmt: skip


def anchors(ours: Words, theirs: Words) -> list[tuple[int, int]]:
    """The places of the words that both have, at the same moment."""
    # Only those near ours are aligned, or a repeated phrase might be matched with its copy.
    near = [b for b, w in enumerate(theirs) if any(_are_near(w, o) for o in ours)]
    places = align(texts_of(ours), texts_of(theirs[b] for b in near))
    pairs = ((a, near[b]) for a, b in places.items())
    return [(a, b) for a, b in pairs if _are_near(ours[a], theirs[b])]


def disputes(result: SpanResult, theirs: Words, windows: Sequence[Interval]) -> Iterator[Dispute]:
    """`windows` are what was heard again. Elsewhere our words stand."""
    ours, language = result.words, result.language
    alone, also_alone = stands_alone(texts_of(ours)), stands_alone(texts_of(theirs))
    for start, end in windows:
        own, other = (_within(words, start, end) for words in (ours, theirs))
        # Times are not exact, so our next word on each side may have been heard too.
        first = max(own.start - 1, 0)
        pairs = anchors(ours[first : own.stop + 1], theirs[other])
        shared = [(first + a, other.start + b) for a, b in pairs]
        shared = [(a, b) for a, b in shared if alone[a] and also_alone[b]]
        edges = [(own.start - 1, other.start - 1), *shared, (own.stop, other.stop)]
        for (a, b), (next_a, next_b) in pairwise(edges):
            dispute = Dispute(slice(a + 1, max(next_a, a + 1)), slice(b + 1, next_b))
            is_inside = a < own.stop and next_a >= own.start
            if is_inside and _differ(ours[dispute.own], theirs[dispute.other], language):
                yield dispute


def as_addition(dispute: Dispute, ours: Words, theirs: Words) -> Dispute:
    """The word that a skip begins with stays, on the side of the new ones where it ends."""
    own, other = ours[dispute.own], theirs[dispute.other]
    if len(own) != 1 or len(other) < 3 or align(texts_of(own), texts_of((other[0], other[-1]))):
        return dispute
    is_early = 2 * own[0].end < other[0].start + other[-1].end
    at = dispute.own.stop if is_early or ends_sentence(own[0].text) else dispute.own.start
    return dispute._replace(own=slice(at, at))


def interval_of(dispute: Dispute, ours: Words, theirs: Words) -> Interval:
    words = (*ours[dispute.own], *theirs[dispute.other])
    return min(word.start for word in words), max(word.end for word in words)


def has_figures(words: Words) -> bool:
    return any(map(str.isdigit, "".join(texts_of(words))))


def odds(signs: Signs) -> float:
    return float(np.dot(WEIGHTS, signs))


def signs_of(
    dispute: Dispute, result: SpanResult, heard: SpanResult, models: tuple[ModelInfo, ModelInfo]
) -> Signs:
    ours, language, place = result.words, result.language, dispute.own
    own, other = _spoken(ours[place], language), _spoken(heard.words[dispute.other], language)
    said, also_said = as_said(texts_of(own)), as_said(texts_of(other))
    # With the word on each side, whose edges are the least exact.
    before, after = ours[: place.start][-1:], ours[place.stop :][:1]
    start, end = interval_of(dispute, ours, heard.words)
    start, end = min([start, *(w.start for w in before)]), max([end, *(w.end for w in after)])
    seconds = result.span.during(start, end).speech_seconds

    def measures(words: Words) -> list[float]:
        needed = LETTER * spoken_length("".join(texts_of((*before, *words, *after))))
        pace = math.log((needed + SHORTEST_GAP) / (seconds + SHORTEST_GAP))
        pieces = fmean([math.log(len(word.logprobs)) for word in words] or [0])
        strays = language != "en" and sum(is_stray_english(w.text, language) for w in words)
        return [max(pace, 0), max(-pace, 0), math.log1p(len(words)), pieces, math.log1p(strays)]

    return Signs(
        1.0,
        models[0] is models[1],
        not (other or after),
        *_doubts(own),
        _doubts(other)[0],
        2 * len(align(said, also_said)) / max(len(said) + len(also_said), 1),
        (len(anchors(ours, heard.words)) + 1) / (len(heard.words) + 2),
        math.log(models[1].relative_cost / models[0].relative_cost),
        language not in (None, "en") and models[0] is not models[1],
        all(any(map(is_numeric, texts_of(words))) for words in (own, other)),
        math.log1p(len(stray_words(result))),
        *np.subtract(measures(other), measures(own)),
    )


def _doubts(words: Words) -> tuple[float, float]:
    doubts = [-math.log(max(word.certainty, 0.05)) for word in words] or [0.0]
    return fmean(doubts), max(doubts)


def _within(words: Words, start: float, end: float) -> slice:
    return slice(*(sum(word.middle < edge for word in words) for edge in (start, end)))


def _are_near(word: TimedWord, other: TimedWord) -> bool:
    return word.start - NEAR < other.end and other.start < word.end + NEAR


def _spoken(words: Words, language: str | None) -> Words:
    """In other languages, "um" and "er" are words."""
    return tuple(w for w in words if language not in (None, "en") or not may_be_filler(w.text))


def _differ(own: Words, other: Words, language: str | None) -> bool:
    said = [as_said(texts_of(_spoken(words, language))) for words in (own, other)]
    # Number words are known only in English.
    is_moot = language not in (None, "en") and all(said) and has_figures(own) != has_figures(other)
    has_strayed = any(is_stray_english(word.text, language) for word in own)
    return said[0] != said[1] and (has_strayed or not is_moot)
