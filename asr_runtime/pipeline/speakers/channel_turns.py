"""Decides whether an input's channels are its speakers, from who talks in which."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from asr_runtime.audio.channels.overlaps import Shared
from asr_runtime.pipeline.speakers.activity import Activity
from asr_runtime.pipeline.speakers.attribution import attribute
from asr_runtime.pipeline.speakers.finding import Speaker
from asr_runtime.transcript import Segment, Turn

# The share of the speech that may be in several channels, as an announcement is.
MOST_SHARED = 0.25
OWN_SHARE = 0.6  # Of a voice's turns, pauses and all, that its channel has.
LEAST_SECONDS = 10.0  # Of a voice that shows a second person on a channel. Less may be an error.


class ChannelTurns:
    def __init__(self) -> None:
        self._mixed: list[Turn] = []
        self._apart: list[Turn] = []
        self._shared_seconds = 0.0
        self._seconds: defaultdict[str, float] = defaultdict(float)  # Of each channel's speech.
        self._echoed: defaultdict[str, float] = defaultdict(float)  # Of that, in another one too.

    def add(self, mixed: Sequence[Turn], apart: Sequence[Turn], shared: Shared) -> None:
        self._mixed += mixed
        self._apart += apart
        self._shared_seconds += shared.seconds
        for turn in (*mixed, *apart):
            self._seconds[turn.speaker] += turn.end - turn.start
            self._echoed[turn.speaker] += (turn.end - turn.start) * (turn.speaker in shared.echoing)

    def speakers(
        self, found: Sequence[Speaker], count: tuple[int, int]
    ) -> dict[str, list[Speaker]] | None:
        """Who talks in each channel, or None unless people keep to their channels.

        Those that were `found` in the mix come with the most speech first. `count` has the fewest
        and the most that were asked for.
        """
        seconds = self._shared_seconds + sum(self._seconds.values())
        # A call has a near end, which the far end does not hear. Microphones in a room hear all.
        has_near_end = any(self._echoed[c] <= MOST_SHARED * own for c, own in self._seconds.items())
        is_shared = self._shared_seconds > MOST_SHARED * seconds or not has_near_end
        if is_shared or len(self._seconds) < 2:
            return None
        activity = Activity([*self._mixed, *self._apart])
        people: dict[str, list[Speaker]] = {channel: [] for channel in activity.speakers}
        has_stray = False  # Someone who is in no one channel, as one between two microphones is.
        for speaker in found:
            starts, ends = np.array(speaker.spans).T
            heard = activity.seconds_within(starts, ends).sum(axis=0)
            people[activity.speakers[heard.argmax()]].append(speaker)
            has_stray |= _is_sure(speaker) and heard.max() < OWN_SHARE * speaker.seconds
        several = {
            channel: own if sum(map(_is_sure, own)) > 1 else own[:1]
            for channel, own in people.items()
        }
        if has_stray and max(map(len, several.values())) > 1:
            return None
        lone = {channel: own[:1] for channel, own in people.items()}
        for way in (several, lone, people):
            if count[0] <= sum(max(len(own), 1) for own in way.values()) <= count[1]:
                return way
        return None

    def attribute(self, segments: Sequence[Segment]) -> list[Segment]:
        """Those that were heard apart have their channel already."""
        mixed = [segment for segment in segments if segment.speaker is None]
        labelled = attribute(mixed, Activity(self._mixed)) if mixed else []
        return [*labelled, *(segment for segment in segments if segment.speaker is not None)]


def _is_sure(speaker: Speaker) -> bool:
    return speaker.seconds >= LEAST_SECONDS
