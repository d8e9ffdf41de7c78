"""Collects one input's segments into a transcript."""

from __future__ import annotations

import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING

from asr_runtime.audio.source import Source
from asr_runtime.cleaning import Cleaner
from asr_runtime.errors import AsrError
from asr_runtime.transcript import TURN_PAUSE, Segment, Transcript, Turn, merged_turns, turns_of

if TYPE_CHECKING:
    from asr_runtime.speakers.diarization import Diarization

START = attrgetter("start")


class TranscriptBuilder:
    def __init__(
        self,
        given_language: str | None,
        warnings: Iterable[str] = (),
        start: float = 0.0,
        end: float = math.inf,
        cleaner: Cleaner | None = None,
        *,
        keeps_words: bool = True,
    ) -> None:
        """`start` and `end` are those of the range that was asked for."""
        self.source: Source | None = None
        self.seconds = start  # How far it has been transcribed.
        self.channels = 1  # How many are transcribed, each by itself.
        self.error: AsrError | None = None
        self.diarization: Diarization | None = None
        self.provisional: list[Segment] = []  # Decoded, but their language may yet change.
        self._start, self._end = start, end
        self._given_language = given_language
        self._cleaner, self._keeps_words = cleaner or Cleaner(), keeps_words
        self._waiting: list[Segment] = []
        self._taken: list[Segment] = []
        self._turns: list[Turn] = []
        self._warnings = dict.fromkeys(warnings)
        # For each language, the seconds of speech, and those seconds weighted by its probability.
        self._speech: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])

    @property
    def done_seconds(self) -> float:
        return self.seconds - self._start

    @property
    def expected_seconds(self) -> float | None:
        """How many there are to do in all, as far as that is known."""
        if not self.source or self.source.seconds is None:
            return None
        return max(min(self.source.seconds, self._end) - self._start, 0)

    def warn(self, messages: Iterable[str]) -> None:
        self._warnings |= dict.fromkeys(messages)

    def add(self, segments: list[Segment], seconds: float, probability: float = 0.0) -> None:
        """Segments in one language, with their seconds of speech and, if known, its probability."""
        for segment in segments:
            insort(self._waiting, segment, key=START)
        if segments and (language := segments[0].language):
            self._speech[language][0] += seconds
            self._speech[language][1] += seconds * probability

    def correct(self, old: Segment, new: list[Segment]) -> None:
        """One that has not been taken yet."""
        first = bisect_left(self._waiting, old.start, key=START)
        del self._waiting[self._waiting.index(old, first)]
        self.add(new, 0.0)

    def take_before(self, seconds: float) -> list[Segment]:
        """Those that start before then. With diarization, all wait for the input's end."""
        if self.diarization and seconds < math.inf:
            return []
        count = bisect_left(self._waiting, seconds, key=START)
        known = self._cleaner.warnings
        taken = self._finished(self._waiting[:count], self._cleaner)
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

    def _finished(self, segments: list[Segment], cleaner: Cleaner) -> Transcript:
        part = Transcript(segments=tuple(segments))
        if self.diarization and segments:
            part = self.diarization.label(segments)
        else:  # Before cleaning, since a hesitation is speech too.
            part = replace(part, turns=turns_of(segments))
        part = cleaner.clean_whole(part)
        if self._keeps_words:
            return part
        return replace(part, segments=tuple(replace(each, words=()) for each in part.segments))

    @property
    def transcript(self) -> Transcript:
        """With the segments that are still waiting, as they would be if nothing more came."""
        rest = self._finished(
            sorted(self._waiting + self.provisional, key=START), replace(self._cleaner)
        )
        language, probability = self._given_language, 1.0 if self._given_language else None
        if not language and self._speech:
            language, (seconds, weighted) = max(self._speech.items(), key=lambda item: item[1])
            probability = round(weighted / seconds, 4) if weighted else None
        return Transcript(
            segments=(*self._taken, *rest.segments),
            language=language,
            language_probability=probability,
            duration=self.seconds,
            warnings=tuple(self._warnings | dict.fromkeys(rest.warnings)),
            turns=merged_turns([*self._turns, *rest.turns], TURN_PAUSE),
        )
