"""Decides whether an input's channels are its speakers, from who talks in which."""

from collections.abc import Iterator, Sequence

import numpy as np

from asr_runtime.speakers.activity import Activity
from asr_runtime.speakers.attribution import attribute
from asr_runtime.speakers.voting import Speaker
from asr_runtime.transcript import Segment, Turn

MOST_SHARED = (
    0.25  # The share of the speech that may be in several channels, as an announcement is.
)
LEAST_SECONDS = 10.0  # Of a voice that shows a second person on a channel. Less may be an error.


class ChannelTurns:
    def __init__(self) -> None:
        self._mixed: list[Turn] = []
        self._apart: list[Turn] = []
        self._shared_seconds = 0.0

    def add(self, mixed: Sequence[Turn], apart: Sequence[Turn], shared_seconds: float) -> None:
        self._mixed += mixed
        self._apart += apart
        self._shared_seconds += shared_seconds

    def are_speakers(self, voices: Sequence[Speaker], count: tuple[int, int]) -> bool:
        """`voices` were found in the mix, and `count` has the fewest and the most asked for."""
        turns = [*self._mixed, *self._apart]
        channels = len({turn.speaker for turn in turns})
        seconds = self._shared_seconds + sum(turn.end - turn.start for turn in turns)
        is_count_right = max(2, count[0]) <= channels <= count[1]
        if not is_count_right or self._shared_seconds > MOST_SHARED * seconds:
            return False
        people = [each for each in voices if sum(b - a for a, b in each.spans) >= LEAST_SECONDS]
        return len({*self._channels_of(people)}) == len(people)

    def attribute(self, segments: Sequence[Segment]) -> list[Segment]:
        """Those that were heard apart have their channel already."""
        mixed = [segment for segment in segments if segment.speaker is None]
        labelled = attribute(mixed, Activity(self._mixed)) if mixed else []
        return [*labelled, *(segment for segment in segments if segment.speaker is not None)]

    def with_voices(self, voices: Sequence[Speaker]) -> dict[str, Speaker]:
        """For each channel, the longest of the voices that talk mostly in it, if there is one."""
        ordered = sorted(voices, key=lambda each: each.voice.seconds)
        return dict(zip(self._channels_of(ordered), ordered, strict=True))

    def _channels_of(self, voices: Sequence[Speaker]) -> Iterator[str]:
        activity = Activity([*self._mixed, *self._apart])
        for each in voices:
            starts, ends = np.array(each.spans).reshape(-1, 2).T
            yield activity.speakers[activity.seconds_within(starts, ends).sum(axis=0).argmax()]
