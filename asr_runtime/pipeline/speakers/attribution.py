"""Gives each word a speaker, and divides segments where the speaker changes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, groupby, pairwise
from statistics import geometric_mean

import numpy as np

from asr_runtime.pipeline.speakers.activity import Activity, Times
from asr_runtime.text.scripts import ends_clause, ends_sentence
from asr_runtime.transcript import Segment, Turn, Word
from asr_runtime.transcript.words import with_words

# Costs, on a scale where a word that lies wholly outside its speaker's turns is 1.
CHANGE_IN_PHRASE = 2.5
CHANGE_AT_CLAUSE = 0.8
CHANGE_AT_SENTENCE = 0.2
DISTANCE_COST = 0.5  # For each second, up to one, from the word to the turn.
TIE_BREAK = 0.01
CLOSE_CALL = 0.3
# In seconds.
HALVING_PAUSE = 0.15  # A pause this long halves the cost of a change.
SHORTEST_WORD = 0.1
SURROUNDINGS = 1.0
UNHEARD = 0.5  # A word this far from every turn gets the nearest speaker only as a guess.


def attribute(
    segments: Sequence[Segment], activity: Activity, unsure: Sequence[Turn] = ()
) -> list[Segment]:
    """The segments need words. Each is judged alone, so a short reply keeps its own speaker.

    A word is doubtful if another speaker fits it about as well, or if it is in an `unsure` turn.
    """
    words = [word for segment in segments for word in segment.words]
    starts = np.array([word.start for word in words])
    ends = np.maximum([word.end for word in words], starts + SHORTEST_WORD)
    distances = activity.distances(middles := (starts + ends) / 2)
    outside = 1 - activity.seconds_within(starts, ends) / (ends - starts)[:, None]
    costs = outside + DISTANCE_COST * np.minimum(distances, 1 + TIE_BREAK * distances)
    # Where two talk at once, a sentence is likelier that of the one who began and ended with it.
    around = activity.seconds_within(starts - SURROUNDINGS, ends + SURROUNDINGS)
    costs += TIE_BREAK * around * (distances == 0)

    is_unheard = (distances.min(axis=1) > UNHEARD) & (len(activity.speakers) > 1)
    doubts = Activity(unsure)
    is_unsure = dict(zip(doubts.speakers, (doubts.distances(middles) == 0).T, strict=True))
    parts: list[Segment] = []
    edges = pairwise(np.cumsum([0, *(len(segment.words) for segment in segments)]))
    for segment, (first, last) in zip(segments, edges, strict=True):
        path, margins = _cheapest(segment.words, costs[first:last])
        margins[is_unheard[first:last]] = 0
        speakers = [activity.speakers[at] for at in path]
        marked = [
            replace(word, doubtful=True)
            if margin < CLOSE_CALL or (speaker in is_unsure and is_unsure[speaker][at])
            else word
            for at, word, speaker, margin in zip(count(first), segment.words, speakers, margins)
        ]
        parts += _divided(replace(segment, words=tuple(marked)), speakers)
    return parts


def _cheapest(words: Sequence[Word], costs: Times) -> tuple[list[int], Times]:
    """A speaker for each word, by Viterbi's search, and how much more any other would cost."""
    changes = [_change_cost(*pair) for pair in pairwise(words)]
    forward, backward = _totals(costs, changes), _totals(costs[::-1], changes[::-1])[::-1]
    path = [int(forward[-1].argmin())]
    for totals, change in zip(forward[-2::-1], changes[::-1], strict=True):
        path.append(path[-1] if totals[path[-1]] <= totals.min() + change else int(totals.argmin()))
    through = np.sort(np.pad(forward + backward - costs, ((0, 0), (0, 1)), constant_values=np.inf))
    return path[::-1], through[:, 1] - through[:, 0]


def _totals(costs: Times, changes: Sequence[float]) -> Times:
    """Of the cheapest way to each word with each speaker."""
    totals = costs.copy()
    for at, change in enumerate(changes):
        totals[at + 1] += np.minimum(totals[at], totals[at].min() + change)
    return totals


def _change_cost(word: Word, following: Word) -> float:
    if ends_sentence(word.text):
        return CHANGE_AT_SENTENCE
    cost = CHANGE_AT_CLAUSE if ends_clause(word.text) else CHANGE_IN_PHRASE
    pause = max(following.start - word.end, 0)
    return max(cost * HALVING_PAUSE / (HALVING_PAUSE + pause), CHANGE_AT_SENTENCE)


def _divided(segment: Segment, speakers: list[str]) -> Iterator[Segment]:
    if len({*speakers}) == 1:
        yield replace(segment, speaker=speakers[0])
        return
    for speaker, pairs in groupby(zip(speakers, segment.words, strict=True), lambda pair: pair[0]):
        words = [word for _, word in pairs]
        confidence = geometric_mean(max(word.probability, 1e-4) for word in words)
        yield replace(
            with_words(segment, words),
            speaker=speaker,
            confidence=round(confidence, 4),
            ends_utterance=segment.ends_utterance or words[-1] is not segment.words[-1],
        )
