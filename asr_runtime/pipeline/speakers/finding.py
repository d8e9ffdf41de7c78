"""Finds one channel's speakers and their turns, from its phrases and its words."""

from collections.abc import Collection, Sequence
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from asr_runtime.options.speakers import ANY_COUNT
from asr_runtime.pipeline.speakers.activity import Activity
from asr_runtime.pipeline.speakers.assignment import assign
from asr_runtime.pipeline.speakers.attribution import attribute
from asr_runtime.pipeline.speakers.clustering import cluster, first_groups, made_up_to, seeds_among
from asr_runtime.pipeline.speakers.links import link
from asr_runtime.pipeline.speakers.phrases import Phrase
from asr_runtime.pipeline.speakers.voices import Voices, clear_seconds
from asr_runtime.support.tensors import Array, Flags, Ints
from asr_runtime.transcript import TURN_PAUSE, Segment, Turn, Word, merged_turns

SURE = 0.95  # The probability of a phrase's speaker.
SHORTEST_SAMPLE = 1.0  # Seconds, of a known voice.

Spans = list[tuple[float, float]]  # In seconds.


class Speaker(NamedTuple):
    voice: Voices  # Of one row.
    spans: Spans
    unsure: Spans  # Those that could well be another's.

    @property
    def seconds(self) -> float:
        return sum(end - start for start, end in self.spans)


class Found(NamedTuple):
    speakers: list[Speaker]  # Those with the most speech come first.
    is_close_call: bool = False
    told_apart: int = 1


def find_speakers(
    phrases: Sequence[Phrase],
    count: tuple[int, int],
    segments: Sequence[Segment] = (),
    known: Collection[Voices] = (),
    *,
    is_whole: bool = True,
) -> Found:
    """`count` has the fewest and the most. Without segments, it goes by the sound alone."""
    if not any(map(clear_seconds, phrases := sorted(phrases, key=attrgetter("start")))):
        return Found([])
    words = [word for segment in segments for word in segment.words]
    voices, links = Voices.of(phrases), link(phrases, words)
    seeds = seeds_among(phrases, has_words(phrases, words))
    groups = first_groups(voices, links, seeds, Voices.stacked(known) if known else None, is_whole)
    labels, is_close_call, told_apart = cluster(groups, count)
    labels = made_up_to(count[0], voices, labels)
    speakers = _speakers(phrases, voices, assign(voices, links, labels))
    if segments and len(speakers) > count[0]:
        heard = Activity(Turn(*s, str(at)) for at, each in enumerate(speakers) for s in each.spans)
        talking = {int(segment.speaker or 0) for segment in attribute(segments, heard)}
        silent = [at for at in range(len(speakers)) if at not in talking]
        # Someone who says no words is no speaker.
        if silent := silent[: len(speakers) - count[0]]:
            speakers = _speakers(phrases, voices, assign(voices, links, _without(labels, silent)))
    speakers.sort(key=lambda speaker: -float(speaker.voice.evidence[0]))
    return Found(speakers, is_close_call, min(told_apart, len(speakers)))


def main_voice(phrases: Sequence[Phrase]) -> Voices | None:
    """Where others speak in a person's sample too, it is the voice that speaks most."""
    speakers = find_speakers(phrases, ANY_COUNT).speakers
    is_enough = speakers and speakers[0].seconds >= SHORTEST_SAMPLE
    return speakers[0].voice if is_enough else None


def has_words(phrases: Sequence[Phrase], words: Sequence[Word]) -> Flags:
    middles = np.sort([(word.start + word.end) / 2 for word in words])
    starts, ends = np.searchsorted(middles, [(phrase.start, phrase.end) for phrase in phrases]).T
    return np.asarray(ends > starts)


def _without(labels: Ints, people: list[int]) -> Ints:
    return np.where(np.isin(labels, people), -1, labels - np.searchsorted(people, labels))


def _speakers(phrases: Sequence[Phrase], voices: Voices, shares: Array) -> list[Speaker]:
    chosen, speakers = shares.argmax(axis=1), []
    for person, own in enumerate(shares.T):
        is_own = chosen == person
        turns = [Turn(phrase.start, phrase.end, "") for phrase in compress(phrases, is_own)]
        spans = [(turn.start, turn.end) for turn in merged_turns(turns, TURN_PAUSE)]
        unsure = [(t.start, t.end) for t, p in zip(turns, own[is_own], strict=True) if p < SURE]
        speakers.append(Speaker(voices.summed((own * is_own)[:, None]), spans, unsure))
    return speakers
