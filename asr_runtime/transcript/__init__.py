"""Results. Times are in seconds from the start of the audio."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

from asr_runtime.errors import AsrError
from asr_runtime.text.scripts import joined
from asr_runtime.validation import check_keywords

if TYPE_CHECKING:
    from asr_runtime.transcript.writers.cues import LimitKeywords


@dataclass(frozen=True, kw_only=True)
class Word:
    start: float
    end: float
    text: str  # With the space before it, so that a segment's words join into its text.
    probability: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Segment:
    start: float
    end: float
    text: str
    language: str | None = None
    confidence: float = 1.0  # The exponential of the mean token log-probability.
    doubtful: bool = False
    words: tuple[Word, ...] = ()
    ends_utterance: bool = True  # Whether the speaker paused after it.
    speaker: str | None = None  # None unless speakers were asked for.

    def __post_init__(self) -> None:
        object.__setattr__(self, "words", tuple(self.words))


@dataclass(frozen=True)
class Turn:
    """A stretch of one speaker's speech. Those of different speakers may overlap."""

    start: float
    end: float
    speaker: str


@dataclass(frozen=True, kw_only=True)
class Partial:
    """Live speech so far. `stable + tentative` is its text, and `stable` only grows."""

    stable: str
    tentative: str
    start: float
    end: float


@dataclass(frozen=True, kw_only=True)
class Transcript:
    segments: tuple[Segment, ...] = ()
    language: str | None = None
    language_probability: float | None = None
    duration: float = 0.0
    warnings: tuple[str, ...] = ()
    turns: tuple[Turn, ...] = ()  # Empty unless speakers were asked for.

    def __post_init__(self) -> None:
        object.__setattr__(self, "segments", tuple(self.segments))
        object.__setattr__(self, "warnings", tuple(self.warnings))
        object.__setattr__(self, "turns", tuple(self.turns))

    @property
    def text(self) -> str:
        return joined(segment.text for segment in self.segments)

    def __str__(self) -> str:
        return self.text

    def to(self, format: str, **limits: Unpack[LimitKeywords]) -> str:
        """The transcript as txt, srt, vtt, tsv, json or jsonl. The keywords shape subtitles."""
        from asr_runtime.transcript.writers import render
        from asr_runtime.transcript.writers.cues import Limits

        check_keywords(limits, Limits)
        return render(self, format, Limits(**limits))

    @classmethod
    def from_json(cls, text: str | bytes) -> Transcript:
        from asr_runtime.transcript.writers.json_format import from_json

        return from_json(text)


class Cancelled(AsrError):
    """The caller's `cancel` event was set. `transcript` holds what was finished by then."""

    def __init__(self, transcript: Transcript) -> None:
        super().__init__(transcript)  # As its argument, so that it survives pickling.
        self.transcript = transcript

    def __str__(self) -> str:
        return "the transcription was cancelled"
