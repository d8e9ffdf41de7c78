"""Finds one input's speakers, in each channel by itself, and labels its segments with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from operator import attrgetter
from typing import NamedTuple

from asr_runtime.speakers.activity import Activity
from asr_runtime.speakers.attribution import attribute
from asr_runtime.speakers.clustering import Voice
from asr_runtime.speakers.diarizer import Diarizer
from asr_runtime.speakers.known_voices import recognise
from asr_runtime.speakers.voting import Speaker
from asr_runtime.speakers.windows import SpeakerNetworks
from asr_runtime.transcript import Segment, Transcript, Turn, merged_turns, turns_of
from asr_runtime.transcript.speakers import speaker_label

START = attrgetter("start")


class DiarizationConfig(NamedTuple):
    networks: SpeakerNetworks
    speakers: tuple[int, int]  # The fewest and the most.
    voices: Mapping[str, Voice]

    def begin(self, start: float) -> Diarization:
        return Diarization(self, start)


class Diarization:
    def __init__(self, config: DiarizationConfig, start: float) -> None:
        self._config, self._start = config, start
        self._channels: dict[str | None, Diarizer] = {}

    def channel(self, name: str | None) -> Diarizer:
        self._channels[name] = Diarizer(self._config.networks, self._config.speakers, self._start)
        return self._channels[name]

    def close(self) -> None:
        for diarizer in self._channels.values():
            diarizer.close()

    def label(self, segments: Sequence[Segment]) -> Transcript:
        """Each comes with its words, and with its channel as its speaker.

        Before the input's end, those that the networks have not reached get no speaker.
        """
        found: dict[str, Speaker] = {}
        labelled, unreached, turns = [], [], []
        for channel, diarizer in self._channels.copy().items():
            reached, own = diarizer.seconds, [s for s in segments if s.speaker == channel]
            unreached += [replace(s, speaker=None) for s in own if s.end > reached]
            if not (own := [segment for segment in own if segment.end <= reached]):
                continue
            speakers = {f"{channel} {at}": each for at, each in enumerate(diarizer.speakers())}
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
        return self._named(transcript, found) if labelled else transcript

    def _named(self, transcript: Transcript, found: Mapping[str, Speaker]) -> Transcript:
        """Known voices get their names, and the others letters in order of first speech."""
        keys, known = list(found), self._config.voices
        recognised = recognise([speaker.voice for speaker in found.values()], known)
        names = {keys[at]: name for at, name in recognised.items()}
        letters = (label for label in map(speaker_label, count()) if label not in known)
        parts: tuple[Segment | Turn, ...] = (*transcript.segments, *transcript.turns)
        present = dict.fromkeys(part.speaker for part in parts if part.speaker)
        names = {key: names.get(key) or next(letters) for key in present}

        warnings = [f"{name} was not recognised" for name in known if name not in names.values()]
        told_apart = max(sum(not speaker.is_guess for speaker in found.values()), 1)
        if told_apart < (fewest := self._config.speakers[0]):
            guesses = ", ".join(names[key] for key, speaker in found.items() if speaker.is_guess)
            warnings.append(
                f"only {told_apart} of the {fewest} speakers could be told apart by voice"
                + (guesses and f"; what is given to {guesses} is a guess")
            )
        return replace(transcript.renamed(names), warnings=tuple(warnings))
