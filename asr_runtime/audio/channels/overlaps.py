"""Takes a phrase out of the mix where it overlaps another channel's, to be heard by itself.

Everything else stays mixed, since a model makes fewer errors when it hears both sides of a talk.
"""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr_runtime.audio.channels.echo import cancel
from asr_runtime.audio.channels.talkers import Phrase, Talkers
from asr_runtime.audio.conditioner import FRAME, FRAME_SECONDS, mix_down
from asr_runtime.audio.speech.spans import Span, runs
from asr_runtime.support.tensors import Flags, Floats
from asr_runtime.transcript import Turn
from asr_runtime.transcript.speakers import speaker_label

# In frames.
SHORTEST_OVERLAP = 8  # Of clear speech in both.
MARGIN = 8  # Kept around a phrase, for its soft first and last sounds.


class Shared(NamedTuple):
    """What several channels heard."""

    seconds: float = 0.0  # Of speech that belongs to no one channel.
    echoing: frozenset[str] = frozenset()  # The channels whose echo was taken out of another.


class Separated(NamedTuple):
    spans: list[Span]  # The mix, and then what was taken out of it, in order of their starts.
    mixed: tuple[Turn, ...]  # Which channel has the speech that is left in the mix.
    apart: tuple[Turn, ...]
    shared: Shared


class Unmixed:
    """The blocks of a recording, at 16 kHz, whose mix has not been cut into spans yet."""

    def __init__(self, offset: int) -> None:
        self._blocks: deque[tuple[int, Floats]] = deque()  # Each with its offset.
        self._end = offset

    def add(self, samples: Floats) -> None:
        if samples.shape[1] > 1:
            self._blocks.append((self._end, samples))
        self._end += len(samples)

    def drop_before(self, offset: int) -> None:
        while self._blocks and self._blocks[0][0] + len(self._blocks[0][1]) <= offset:
            self._blocks.popleft()

    def of(self, span: Span) -> Floats | None:
        """None unless it has the same several channels throughout."""
        first, last = span.offset, span.offset + len(span.samples)
        parts = [block[max(first - at, 0) : max(last - at, 0)] for at, block in self._blocks]
        parts = [part for part in parts if len(part)]
        is_whole = sum(map(len, parts)) == last - first
        return np.concatenate(parts) if is_whole and len({p.shape[1] for p in parts}) == 1 else None


def separate(span: Span, samples: Floats) -> Separated:
    """`samples` are those that the span was mixed from: [time, channels]."""
    samples, sources = cancel(samples)
    span = replace(span, samples=mix_down(samples)) if sources else span
    talkers, shared = Talkers(samples), Shared(echoing=frozenset(map(speaker_label, sources)))
    if len(talkers.channels) == 1:
        if talkers.is_shared:
            return Separated([span], (), (), Shared(span.speech_seconds))
        return Separated([span], _turns(span, talkers.channels[0], span.voiced), (), shared)
    mixed: list[Phrase] = []
    apart: list[Phrase] = []
    for phrase in sorted(talkers.phrases(), key=lambda phrase: phrase.first - phrase.last):
        is_covered = any(_talks_over(longer, phrase, talkers) for longer in mixed)
        (apart if is_covered else mixed).append(phrase)
    apart.sort(key=lambda phrase: phrase.first)
    is_kept = np.ones((len(span.voiced), samples.shape[1]), bool)
    for phrase in apart:  # Channels in which nobody talks go too, since it leaks into them.
        is_kept[_extent(phrase)] = False
    for phrase in mixed:
        is_kept[_extent(phrase), phrase.channel] = True
    mix = _mix_of(span, samples, is_kept, mixed) if apart else span
    talking = sorted({phrase.channel for phrase in mixed})  # Another may have only music.
    loudest = talkers.loudest(talking or talkers.channels, is_kept)
    return Separated(
        [mix, *(_alone(span, samples, phrase) for phrase in apart)],
        tuple(t for at in talkers.channels for t in _turns(span, at, mix.voiced & (loudest == at))),
        tuple(turn for each in apart for turn in _turns(span, each.channel, each.voiced)),
        shared,
    )


def _talks_over(longer: Phrase, phrase: Phrase, talkers: Talkers) -> bool:
    overlap = int((longer.clear & phrase.clear).sum())
    return overlap >= SHORTEST_OVERLAP and talkers.are_two_voices(longer, phrase)


def _mix_of(span: Span, samples: Floats, is_kept: Flags, mixed: list[Phrase]) -> Span:
    is_whole = is_kept.all(axis=1)
    voiced, clear = span.voiced & is_whole, span.clear & is_whole
    for phrase in mixed:
        voiced, clear = voiced | phrase.voiced, clear | phrase.clear
    mix = mix_down(samples * np.repeat(is_kept, FRAME, axis=0)[: len(samples)])
    return replace(span, samples=mix, voiced=voiced, clear=clear)


def _alone(span: Span, samples: Floats, phrase: Phrase) -> Span:
    own = samples[:, phrase.channel] / samples.shape[1]  # As loud as in the mix that it may join.
    whole = replace(span, samples=own, voiced=phrase.voiced, clear=phrase.clear)
    frames = _extent(phrase)
    part = whole.part(frames.start, frames.stop)
    return replace(part, ends_utterance=True, channel=speaker_label(phrase.channel))


def _extent(phrase: Phrase) -> slice:
    return slice(max(phrase.first - MARGIN, 0), phrase.last + MARGIN)


def _turns(span: Span, channel: int, voiced: Flags) -> tuple[Turn, ...]:
    def time(frame: int) -> float:
        return round(min(span.start + frame * FRAME_SECONDS, span.end), 3)

    return tuple(Turn(time(a), time(b), speaker_label(channel)) for a, b in runs(voiced))
