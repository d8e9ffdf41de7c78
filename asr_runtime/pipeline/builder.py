"""Collects one input's segments into a transcript."""

import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from asr_runtime.audio.source import Source
from asr_runtime.errors import AsrError
from asr_runtime.transcript import Segment, Transcript, Turn

START = attrgetter("start")
TURN_PAUSE = 0.5  # Seconds of silence that end a turn.


class TranscriptBuilder:
    def __init__(
        self,
        given_language: str | None,
        warnings: Iterable[str] = (),
        start: float = 0.0,
        end: float = math.inf,
    ) -> None:
        """`start` and `end` are those of the range that was asked for."""
        self.source: Source | None = None
        self.seconds = start  # How far it has been transcribed.
        self.channels = 1  # How many are transcribed, each by itself.
        self.error: AsrError | None = None
        self._start, self._end = start, end
        self._given_language = given_language
        self._segments: list[Segment] = []
        self._taken = 0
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
            insort(self._segments, segment, self._taken, key=START)
        if segments and (language := segments[0].language):
            self._speech[language][0] += seconds
            self._speech[language][1] += seconds * probability

    def correct(self, old: Segment, new: list[Segment]) -> None:
        """One that has not been taken yet."""
        del self._segments[self._segments.index(old, self._taken)]
        self.add(new, 0.0)

    def take_before(self, seconds: float) -> list[Segment]:
        """Those that start before then and have not been taken yet."""
        first, self._taken = (
            self._taken,
            bisect_left(self._segments, seconds, self._taken, key=START),
        )
        return self._segments[first : self._taken]

    @property
    def transcript(self) -> Transcript:
        language, probability = self._given_language, 1.0 if self._given_language else None
        if not language and self._speech:
            language, (seconds, weighted) = max(self._speech.items(), key=lambda item: item[1])
            probability = round(weighted / seconds, 4) if weighted else None
        return Transcript(
            segments=tuple(self._segments),
            language=language,
            language_probability=probability,
            duration=self.seconds,
            warnings=tuple(self._warnings),
            turns=_turns(self._segments),
        )


def _turns(segments: Iterable[Segment]) -> tuple[Turn, ...]:
    turns: list[Turn] = []
    latest: dict[str, int] = {}
    for segment in segments:
        if (speaker := segment.speaker) is None:
            continue
        if speaker in latest and segment.start - turns[latest[speaker]].end < TURN_PAUSE:
            turns[latest[speaker]] = Turn(turns[latest[speaker]].start, segment.end, speaker)
        else:
            latest[speaker] = len(turns)
            turns.append(Turn(segment.start, segment.end, speaker))
    return tuple(turns)
