"""Collects one input's segments into a transcript."""

from collections import defaultdict
from collections.abc import Iterable

from asr_runtime.audio.source import Source
from asr_runtime.errors import AsrError
from asr_runtime.transcript import Segment, Transcript


class TranscriptBuilder:
    def __init__(self, given_language: str | None, warnings: Iterable[str] = ()) -> None:
        self.source: Source | None = None
        self.seconds = 0.0  # How far it has been transcribed.
        self.error: AsrError | None = None
        self._given_language = given_language
        self._segments: list[Segment] = []
        self._warnings = dict.fromkeys(warnings)
        # For each language, the seconds of speech, and those seconds weighted by its probability.
        self._speech: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])

    @property
    def expected_seconds(self) -> float | None:
        return self.source.seconds if self.source else None

    def warn(self, messages: Iterable[str]) -> None:
        self._warnings |= dict.fromkeys(messages)

    def add(self, segments: list[Segment], seconds: float, probability: float = 0.0) -> None:
        """Segments in one language, with their seconds of speech and, if known, its probability."""
        self._segments += segments
        if segments and (language := segments[0].language):
            self._speech[language][0] += seconds
            self._speech[language][1] += seconds * probability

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
        )
