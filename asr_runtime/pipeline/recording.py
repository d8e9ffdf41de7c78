"""Collects one input's results into a transcript."""

from __future__ import annotations

from collections import defaultdict

from asr_runtime.errors import AsrError
from asr_runtime.pipeline.language import LanguageTracker
from asr_runtime.pipeline.reader import Heard, Reader
from asr_runtime.transcript import Segment, Transcript


class Recording:
    def __init__(self, reader: Reader) -> None:
        self.expected_seconds: float | None = None
        self.stated_seconds = 0.0  # The same, unless it is only a guess.
        self.seconds = 0.0  # How far it has been transcribed.
        self.error: AsrError | None = None
        self._reader = reader
        self._tracker = LanguageTracker()
        self._segments: list[Segment] = []
        self._warnings = dict.fromkeys(reader.plan.warnings)
        # For each language, the seconds of speech, and those seconds weighted by its probability.
        self._speech: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])

    def warn(self, message: str) -> None:
        self._warnings[message] = None

    def add(self, parts: list[Heard]) -> list[Segment]:
        return self._settle([pair for heard in parts for pair in self._tracker.add(heard)])

    def finish(self) -> list[Segment]:
        return self._settle(self._tracker.finish())

    @property
    def transcript(self) -> Transcript:
        language = self._reader.plan.given_language
        probability = 1.0 if language else None
        if not language and self._speech:
            language, (seconds, weighted) = max(self._speech.items(), key=lambda item: item[1])
            probability = round(weighted / seconds, 4)
        return Transcript(
            segments=tuple(self._segments),
            language=language,
            language_probability=probability,
            duration=self.seconds,
            warnings=tuple(self._warnings),
        )

    def _settle(self, decided: list[tuple[Heard, str | None]]) -> list[Segment]:
        plan = self._reader.plan
        segments = []
        for heard, language in decided:
            heard = self._reader.read_again(heard, language)
            span, found = heard.span, heard.segments(with_words=plan.options.word_timestamps)
            if language and heard.chances and found:
                self._speech[language][0] += span.speech_seconds
                self._speech[language][1] += span.speech_seconds * heard.chances[language]
            segments += found
            for warning in heard.warnings():
                self.warn(warning)
            self.seconds = max(self.seconds, span.end)
        self._segments += segments
        return segments
