"""Finds one input's speakers, in each channel by itself, and labels its segments with them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from operator import attrgetter

from asr_runtime.speakers.activity import Activity
from asr_runtime.speakers.attribution import attribute
from asr_runtime.speakers.channel_turns import ChannelTurns
from asr_runtime.speakers.clustering import Voice, find_voices
from asr_runtime.speakers.known_voices import recognise
from asr_runtime.speakers.outliers import with_outliers
from asr_runtime.speakers.segmentation import FRAME_SECONDS
from asr_runtime.speakers.voting import Speaker, vote
from asr_runtime.speakers.windows import Window
from asr_runtime.transcript import Segment, Transcript, Turn, merged_turns, turns_of
from asr_runtime.transcript.speakers import speaker_label

START = attrgetter("start")


def find_speakers(windows: Sequence[Window], count: tuple[int, int], start: float) -> list[Speaker]:
    """`count` has the fewest and the most, and `start` is the time of the first window."""
    if not (phrases := [phrase for window in windows for phrase in window.phrases]):
        return []
    speakers = vote(windows, find_voices(phrases, *count), start)
    return with_outliers(speakers, windows, start, count[0])


class Diarization:
    def __init__(self, count: tuple[int, int], voices: Mapping[str, Voice], start: float) -> None:
        self._count, self._voices, self._start = count, voices, start
        self._windows: dict[str | None, dict[int, Window]] = {}
        self.channels = ChannelTurns()  # Of an input whose channels are heard as a mix.

    def add(self, channel: str | None, window: Window) -> None:
        self._windows.setdefault(channel, {})[window.first] = window

    def label(self, segments: Sequence[Segment], *, is_whole: bool) -> Transcript:
        """Each comes with its words, and with its channel as its speaker.

        Before the input's end, those that the networks have not reached get no speaker.
        """
        found: dict[str, Speaker] = {}
        labelled: list[Segment] = []
        turns: list[Turn] = []
        unreached, is_by_channel = [], False
        # In a mix, a segment has a channel only if it was heard apart.
        is_mix = {*self._windows} <= {None}
        for channel in (
            [None] if is_mix else self._windows | dict.fromkeys(s.speaker for s in segments)
        ):
            windows = [*self._windows.get(channel, {}).values()]
            frames = max((window.first + window.frames for window in windows), default=0)
            reached = math.inf if is_whole else self._start + frames * FRAME_SECONDS
            own = [segment for segment in segments if is_mix or segment.speaker == channel]
            unreached += [replace(s, speaker=None) for s in own if s.end > reached]
            if not (own := [segment for segment in own if segment.end <= reached]):
                continue
            heard_in = find_speakers(windows, self._count, self._start)
            if self.channels.are_speakers(heard_in, self._count):
                found = self.channels.with_voices(heard_in)
                labelled = sorted(self.channels.attribute(own), key=START)
                turns, is_by_channel = [*turns_of(labelled)], True
                continue
            speakers = {f"{channel} {at}": each for at, each in enumerate(heard_in)}
            found |= speakers
            heard = [Turn(*span, key) for key, each in speakers.items() for span in each.spans]
            # Where the segmentation hears nobody and yet there are words, they are one speaker's.
            heard = heard or [*turns_of(replace(s, speaker=f"{channel}") for s in own)]
            labelled += attribute(own, Activity(heard))
            turns += heard
        labelled.sort(key=START)
        transcript = Transcript(
            segments=tuple(sorted([*labelled, *unreached], key=START)),
            turns=merged_turns(turns, 0.0),
        )
        return self._named(transcript, found, is_by_channel) if labelled else transcript

    def _named(
        self, transcript: Transcript, found: Mapping[str, Speaker], is_by_channel: bool
    ) -> Transcript:
        """Known voices get their names, and the others letters in order of first speech."""
        keys, known = list(found), self._voices
        recognised = recognise([speaker.voice for speaker in found.values()], known)
        names = {keys[at]: name for at, name in recognised.items()}
        letters = (label for label in map(speaker_label, count()) if label not in known)
        parts: tuple[Segment | Turn, ...] = (*transcript.segments, *transcript.turns)
        present = dict.fromkeys(part.speaker for part in parts if part.speaker)
        names = {key: names.get(key) or next(letters) for key in present}

        warnings = [f"{name} was not recognised" for name in known if name not in names.values()]
        told_apart = max(sum(not speaker.is_guess for speaker in found.values()), 1)
        if told_apart < (fewest := self._count[0]) and not is_by_channel:
            guesses = ", ".join(names[key] for key, speaker in found.items() if speaker.is_guess)
            warnings.append(
                f"only {told_apart} of the {fewest} speakers could be told apart by voice"
                + (guesses and f"; what is given to {guesses} is a guess")
            )
        return replace(transcript.renamed(names), warnings=tuple(warnings))
