"""Collects one input's words into segments, in the order of their starts, and a transcript."""

from __future__ import annotations

import math
from bisect import bisect_left, insort
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING

from asr_runtime.audio.channels.overlaps import Shared
from asr_runtime.pipeline.assembly.languages import LanguageTally
from asr_runtime.pipeline.assembly.segments import segments_of, sentences
from asr_runtime.pipeline.assembly.sides import Sides
from asr_runtime.pipeline.cleaning import Cleaner
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.revision import LONGEST_HESITATION, Revised
from asr_runtime.text.words import Words
from asr_runtime.transcript import TURN_PAUSE, Segment, Transcript, Turn, merged_turns, turns_of

if TYPE_CHECKING:
    from asr_runtime.pipeline.speakers.diarization import Diarization

START = attrgetter("start")


class Assembler:
    def __init__(
        self, config: DecodeConfig, diarization: Diarization | None = None, *, keeps_words: bool
    ) -> None:
        self._diarization, self._keeps_words = diarization, keeps_words
        self._cleaner = config.cleaner()
        # Of a mix whose speakers nobody asked for.
        self._sides = None if diarization or config.options.selection.has_speakers else Sides()
        self._languages = LanguageTally(config.given_language)
        self._open: dict[str | None, SpanResult] = {}  # Each channel's sentence that may go on.
        self._waiting: list[Segment] = []
        self._taken: list[Segment] = []
        self._turns: list[Turn] = []
        self._warnings: dict[str, None] = {}

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self._warnings)

    def warn(self, messages: Iterable[str]) -> None:
        self._warnings |= dict.fromkeys(messages)

    def add_talk(self, mixed: Sequence[Turn], apart: Sequence[Turn], shared: Shared) -> None:
        """Which channels had the speech of one span of their mix."""
        if self._diarization:
            self._diarization.channels.add(mixed, apart, shared)
        elif self._sides:
            self._sides.turns += tuple(mixed)

    def add(self, revised: Revised, channel: str | None = None) -> None:
        result, ending = revised
        if result.words:
            seconds = result.span.speech_seconds
            self._languages.add(result.language, seconds, result.language_probability)
            for sentence in sentences(result):
                self._close(channel, ending)
                self._open[channel], ending = sentence, ()
            if not result.is_open:
                self._close(channel)
        self.warn(result.warnings())

    def take(self, settled: float = math.inf) -> list[Segment]:
        """The segments that nothing can change or precede, if no later speech begins before then.

        With diarization, all wait for the input's end.
        """
        for channel, sentence in [*self._open.items()]:
            if sentence.attempt.words[-1].end + LONGEST_HESITATION < settled:
                self._close(channel)
        if self._diarization and settled < math.inf:
            return []
        limit = min([settled, *(each.attempt.words[0].start for each in self._open.values())])
        count, known = bisect_left(self._waiting, limit, key=START), self._cleaner.warnings
        taken = self._finished(
            self._waiting[:count], self._cleaner, self._sides, limit, is_whole=True
        )
        del self._waiting[:count]
        self._taken += taken.segments
        self._turns += taken.turns
        self.warn(warning for warning in taken.warnings if warning not in known)
        return list(taken.segments)

    def forget(self) -> list[str]:
        """For audio without an end: let go of what has been taken, and give the new warnings."""
        warnings = [*self._warnings]
        self._taken, self._turns, self._warnings = [], [], {}
        return warnings

    def transcript(
        self, duration: float, pending: Iterable[tuple[str | None, SpanResult]]
    ) -> Transcript:
        """As it would be if nothing more came, with each channel's results that await revision."""
        unsettled = [*self._open.items(), *pending]
        segments = [s for channel, result in unsettled for s in segments_of(result, channel)]
        segments = sorted(self._waiting + segments, key=START)
        cleaner, sides = replace(self._cleaner), self._sides and replace(self._sides)
        rest = self._finished(segments, cleaner, sides, math.inf, is_whole=False)
        language, probability = self._languages.winner
        return Transcript(
            segments=(*self._taken, *rest.segments),
            language=language,
            language_probability=probability,
            duration=duration,
            warnings=tuple(self._warnings | dict.fromkeys(rest.warnings)),
            turns=merged_turns([*self._turns, *rest.turns], TURN_PAUSE),
        )

    def _close(self, channel: str | None, ending: Words = ()) -> None:
        if sentence := self._open.pop(channel, None):
            if ending:
                sentence = sentence.with_words((*sentence.attempt.words[:-1], *ending))
            for segment in segments_of(sentence, channel):
                insort(self._waiting, segment, key=START)

    def _finished(
        self,
        segments: list[Segment],
        cleaner: Cleaner,
        sides: Sides | None,
        settled: float,
        *,
        is_whole: bool,
    ) -> Transcript:
        if self._diarization and segments:
            part = self._diarization.label(segments, is_whole=is_whole)
        elif sides:
            part = Transcript(segments=(*sides.labelled(segments),))
        else:  # Before cleaning, since a hesitation is speech too.
            part = Transcript(segments=tuple(segments), turns=turns_of(segments))
        part = cleaner.clean_whole(part, settled if settled < math.inf else None)
        if sides:
            part = replace(part, segments=(*sides.as_paragraphs(part.segments),))
        if self._keeps_words:
            return part
        return replace(part, segments=tuple(replace(each, words=()) for each in part.segments))
