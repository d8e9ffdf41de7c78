"""Labels one input's segments with its speakers, who are found in each channel by itself."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from asr_runtime.options import Options
from asr_runtime.options.speakers import ANY_COUNT
from asr_runtime.pipeline.speakers.activity import Activity
from asr_runtime.pipeline.speakers.attribution import attribute
from asr_runtime.pipeline.speakers.channel_turns import ChannelTurns
from asr_runtime.pipeline.speakers.finding import Found, Speaker, find_speakers
from asr_runtime.pipeline.speakers.known_voices import recognise
from asr_runtime.pipeline.speakers.phrases import Phrase
from asr_runtime.pipeline.speakers.voices import Voices
from asr_runtime.transcript import Segment, Transcript, Turn, merged_turns, turns_of
from asr_runtime.transcript.speakers import letters_besides

START = attrgetter("start")


class Part(NamedTuple):
    """What one channel holds. Its speakers have keys, until all get their names."""

    speakers: dict[str, Speaker]
    segments: list[Segment]
    turns: list[Turn]


class Diarization:
    def __init__(self, options: Options, voices: Mapping[str, Voices | None]) -> None:
        """A known voice is None if there was too little of it."""
        self._count, self._voices = options.speakers or ANY_COUNT, voices
        self._known = {name: voice for name, voice in voices.items() if voice}
        self._start, self._is_mix = options.start, not options.selection.has_speakers
        self._phrases: dict[str | None, list[Phrase]] = {}
        self.channels = ChannelTurns()  # Of an input whose channels are heard as a mix.

    def add(self, channel: str | None, phrase: Phrase) -> None:
        start, end = (round(self._start + time, 3) for time in (phrase.start, phrase.end))
        self._phrases.setdefault(channel, []).append(phrase._replace(start=start, end=end))

    def label(self, segments: Sequence[Segment], *, is_whole: bool) -> Transcript:
        """Each comes with its words, and with its channel as its speaker.

        Before the input's end, those that the networks have not reached get no speaker.
        """
        parts: list[Part] = []
        unreached: list[Segment] = []
        doubts: list[Found] = []
        is_mix = self._is_mix  # There, a segment has a channel only if it was heard apart.
        for channel in [None] if is_mix else dict.fromkeys(each.speaker for each in segments):
            phrases = self._phrases.get(channel, [])
            reached = math.inf if is_whole else max((p.end for p in phrases), default=-math.inf)
            own = [segment for segment in segments if is_mix or segment.speaker == channel]
            unreached += [replace(s, speaker=None) for s in own if s.words[-1].start > reached]
            if not (own := [segment for segment in own if segment.words[-1].start <= reached]):
                continue
            found = find_speakers(phrases, self._count, own, self._known.values())
            if is_mix and (by_channel := self.channels.speakers(found.speakers, self._count)):
                parts += _by_channel(self.channels.attribute(own), by_channel)
                doubts += [found] * (max(map(len, by_channel.values())) > 1)
            else:
                parts.append(_by_voice(own, found.speakers, channel))
                doubts.append(found)
        labelled = [segment for part in parts for segment in part.segments]
        transcript = Transcript(
            segments=tuple(sorted([*labelled, *unreached], key=START)),
            turns=merged_turns((turn for part in parts for turn in part.turns), 0.0),
        )
        speakers = {key: each for part in parts for key, each in part.speakers.items()}
        return self._named(transcript, speakers, doubts) if labelled else transcript

    def _named(
        self, transcript: Transcript, speakers: Mapping[str, Speaker], doubts: Sequence[Found]
    ) -> Transcript:
        """Known voices get their names, and the others letters in order of first speech."""
        keys = list(speakers)
        recognised = recognise([speaker.voice for speaker in speakers.values()], self._known)
        names = {keys[at]: name for at, name in recognised.items()}
        letters = letters_besides(self._voices)
        parts: tuple[Segment | Turn, ...] = (*transcript.segments, *transcript.turns)
        present = dict.fromkeys(part.speaker for part in parts if part.speaker)
        names = {key: names.get(key) or next(letters) for key in present}
        return replace(transcript.renamed(names), warnings=tuple(self._warnings(names, doubts)))

    def _warnings(self, names: Mapping[str, str], doubts: Sequence[Found]) -> Iterator[str]:
        for name, voice in self._voices.items():
            if name not in names.values():
                yield f"{name} was not recognised" + ("" if voice else ": the sample is too short")
        fewest = self._count[0]
        if doubts and (told_apart := min(found.told_apart for found in doubts)) < fewest:
            guess = "; the division among the rest is a guess" * (len(names) > told_apart)
            yield f"only {told_apart} of the {fewest} speakers could be told apart by voice{guess}"
        elif any(found.is_close_call for found in doubts):
            yield (
                f"the number of speakers, {len(names)}, was a close call"
                + "; if you know it, give it with --speakers" * self._is_mix
            )


def _by_voice(segments: list[Segment], found: Sequence[Speaker], channel: str | None) -> Part:
    speakers = {f"{channel} {at}": each for at, each in enumerate(found)}
    turns = [Turn(*span, key) for key, each in speakers.items() for span in each.spans]
    unsure = [Turn(*span, key) for key, each in speakers.items() for span in each.unsure]
    # Where the segmentation hears nobody and yet there are words, they are one speaker's.
    turns = turns or [*turns_of(replace(s, speaker=f"{channel}") for s in segments)]
    return Part(speakers, attribute(segments, Activity(turns), unsure), turns)


def _by_channel(segments: list[Segment], speakers: Mapping[str, list[Speaker]]) -> Iterator[Part]:
    """Voices decide only within a channel that has several people, as the far end of a call may."""
    for channel, found in speakers.items():
        own = sorted((segment for segment in segments if segment.speaker == channel), key=START)
        if own and len(found) > 1:
            part = _by_voice(own, found, channel)
            yield part._replace(turns=[*turns_of(part.segments)])
        elif own:
            yield Part(dict(zip([channel], found, strict=False)), own, [*turns_of(own)])
