"""Gives each word a speaker, and divides segments where the speaker changes.

The words are a chain. Each fits the speakers by where their turns lie, and the text between two
says how likely a change is there. The weights of both are fitted together, as a random field.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice, pairwise
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from asr_runtime.pipeline.speakers.activity import Activity, Times
from asr_runtime.text.scripts import QUESTION_MARKS, ends_clause, ends_sentence, letters, word_set
from asr_runtime.transcript import Segment, Turn, Word
from asr_runtime.transcript.words import with_words

# What listeners put in, in the languages that `auto` knows best.
REPLIES = word_set(
    "yeah yes yep right okay ok sure mm mmm mhm mmhmm mmhm uhhuh hmm exactly no oh thanks bye "
    "ja genau nein oui ouais voilà non sí si claro vale sim não"
)
SURE = 0.9  # The probability of a word's speaker.
# In seconds.
SHORTEST_WORD = 0.1
SURROUNDINGS = 1.0
HALF_PAUSE = 0.15
UNHEARD = 0.5  # A word this far from every turn gets the nearest speaker only as a guess.


class WordSigns(NamedTuple):
    """Of each word, in rows, beside each speaker."""

    inside: Times | float  # The share of the word that lies in their turns.
    distance: Times | float  # The logarithm of that to their nearest turn.
    before: Times | float  # How much they say in the second before it.
    after: Times | float
    lone_reply: Times | float  # Whether it is a reply, and about all that they say just then.


class ChangeSigns(NamedTuple):
    """Between each word and the next."""

    constant: Times | float
    pause: Times | float
    sentence: Times | float
    question: Times | float
    reply: Times | float  # Whether one stands on either side.


# In log-odds, from `benchmarks.fitting.word_weights`.
WORD_WEIGHTS = WordSigns(1.8, -0.19, -0.82, -0.77, 1.03)
CHANGE_WEIGHTS = ChangeSigns(-4.6, 4.08, 1.56, 1.97, 0.42)


def attribute(
    segments: Sequence[Segment],
    activity: Activity,
    unsure: Sequence[Turn] = (),
    *,
    marks: bool = True,
) -> list[Segment]:
    """The segments need words.

    It `marks` a word as doubtful if another speaker fits about as well, or its turn is `unsure`.
    """
    words = [word for segment in segments for word in segment.words]
    fits = np.asarray(sum(map(np.multiply, WORD_WEIGHTS, word_signs(words, activity))))
    changes = np.asarray(sum(map(np.multiply, CHANGE_WEIGHTS, change_signs(words))))
    shares = chain(fits, changes).shares
    speakers = [activity.speakers[at] for at in shares.argmax(axis=1)]

    middles, doubts = np.mean(_times(words), axis=0), Activity(unsure)
    is_doubtful = shares.max(axis=1) < SURE
    is_doubtful |= (activity.distances(middles).min(axis=1) > UNHEARD) & (fits.shape[1] > 1)
    for speaker, distances in zip(doubts.speakers, doubts.distances(middles).T, strict=True):
        is_doubtful |= (distances == 0) & (np.array(speakers) == speaker)
    marked = (
        (speaker, replace(word, doubtful=True) if marks and doubtful else word)
        for speaker, word, doubtful in zip(speakers, words, is_doubtful, strict=True)
    )
    return [
        part for each in segments for part in _divided(each, [*islice(marked, len(each.words))])
    ]


def word_signs(words: Sequence[Word], activity: Activity) -> WordSigns:
    starts, ends = _times(words)
    inside = activity.seconds_within(starts, ends) / (ends - starts)[:, None]
    before = activity.seconds_within(starts - SURROUNDINGS, starts)
    after = activity.seconds_within(ends, ends + SURROUNDINGS)
    is_alone = 1 - (before + after) / 2 / SURROUNDINGS
    return WordSigns(
        inside=inside,
        distance=np.log1p(activity.distances((starts + ends) / 2) / SHORTEST_WORD),
        before=before,
        after=after,
        lone_reply=_are_replies(words)[:, None] * inside * is_alone,
    )


def change_signs(words: Sequence[Word]) -> ChangeSigns:
    texts, replies = [word.text for word in words[:-1]], _are_replies(words)
    pauses = np.array([max(later.start - word.end, 0) for word, later in pairwise(words)])
    return ChangeSigns(
        constant=np.ones(len(texts)),
        pause=pauses / (pauses + HALF_PAUSE),
        sentence=np.array([ends_sentence(text) for text in texts], float),
        question=np.array([text.endswith(QUESTION_MARKS) for text in texts], float),
        reply=np.maximum(replies[:-1], replies[1:]),
    )


class Chain(NamedTuple):
    shares: Times  # The probability of each speaker, for each word.
    changes: Times  # The probability of a change after each word.
    log_total: float  # Of the odds of all ways through it.


def chain(fits: Times, changes: Times) -> Chain:
    """By the forward-backward algorithm, from log-odds: [words, speakers] and [words - 1]."""
    best = fits.max(axis=1, keepdims=True)
    likely, odds = np.exp(fits - best), np.exp(changes)
    (forward, totals), (backward, _) = _sweep(likely, odds), _sweep(likely[::-1], odds[::-1])
    backward = backward[::-1]
    shares = forward * backward / (likely + 1e-300)
    same = (forward[:-1] * backward[1:]).sum(axis=1)
    changed = odds * (1 - same) / (odds * (1 - same) + same)
    log_total = float(np.log(totals).sum() + best.sum())
    return Chain(shares / shares.sum(axis=1, keepdims=True), changed, log_total)


def _sweep(likely: Times, odds: Times) -> tuple[Times, Times]:
    """The shares by the words up to each, and what they were divided by."""
    shares, totals = likely.copy(), np.empty(len(likely))
    for at, row in enumerate(shares):
        if at:
            row *= shares[at - 1] + odds[at - 1] * (1 - shares[at - 1])
        totals[at] = row.sum()
        row /= totals[at]
    return shares, totals


def _times(words: Sequence[Word]) -> tuple[Times, Times]:
    starts = np.array([word.start for word in words])
    return starts, np.maximum([word.end for word in words], starts + SHORTEST_WORD)


def _are_replies(words: Sequence[Word]) -> Times:
    """Not where one is a word of a sentence, as in "the right one"."""
    ends = [ends_sentence(word.text) or ends_clause(word.text) for word in words]
    return np.logical_and([letters(word.text) in REPLIES for word in words], ends).astype(float)


def _divided(segment: Segment, marked: list[tuple[str, Word]]) -> Iterator[Segment]:
    segment = replace(segment, words=tuple(word for _, word in marked))
    if len({speaker for speaker, _ in marked}) == 1:
        yield replace(segment, speaker=marked[0][0])
        return
    for speaker, pairs in groupby(marked, lambda pair: pair[0]):
        words = [word for _, word in pairs]
        confidence = geometric_mean(max(word.probability, 1e-4) for word in words)
        yield replace(
            with_words(segment, words),
            speaker=speaker,
            confidence=round(confidence, 4),
            ends_utterance=segment.ends_utterance or words[-1] is not segment.words[-1],
        )
