"""From tokens at frames to timed words."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from asr_runtime.models.framewise.family import FramewiseFamily
from asr_runtime.models.framewise.search import Emission
from asr_runtime.text.words import TimedWord, Words, timed_words


def words_of(family: FramewiseFamily, emissions: Iterable[Emission]) -> Words:
    vocabulary = family.info.vocabulary
    written = [emission for emission in emissions if vocabulary.bytes_of(emission.token)]

    def timer(words: list[list[int]]) -> list[tuple[float, float]]:
        ends = ((written[places[0]], written[places[-1]]) for places in words)
        return times_of(family, [(a.frame, b.frame + max(b.duration, 1)) for a, b in ends])

    tokens, logprobs = tuple(e.token for e in written), tuple(e.logprob for e in written)
    return timed_words(vocabulary, tokens, logprobs, timer)


def times_of(
    family: FramewiseFamily, frames: Sequence[tuple[float, float]]
) -> list[tuple[float, float]]:
    """The seconds of each range of frames. None reaches into the next."""
    starts = [max(first * family.frame_seconds - family.lead, 0.0) for first, _ in frames]
    ends = [stop * family.frame_seconds + family.tail for _, stop in frames]
    return list(zip(starts, map(min, ends, [*starts[1:], math.inf]), strict=True))


def kept_after(prefix: Sequence[TimedWord], words: Iterable[TimedWord]) -> Words:
    """With no time before the prefix's end."""
    known = prefix[-1].end if prefix else 0.0
    return tuple(w._replace(start=max(w.start, known), end=max(w.end, known)) for w in words)


def confidence_of(family: FramewiseFamily, logprobs: Sequence[float]) -> float:
    return math.exp(family.doubt_weight * fmean(logprobs or [0]))
