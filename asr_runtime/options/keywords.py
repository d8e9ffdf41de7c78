"""Which keywords each method of Recognizer takes, in the types that a caller may pass."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypedDict

from asr_runtime.options.selection import Track

Progress: TypeAlias = Callable[[float, float], object]


class Cancel(Protocol):
    def is_set(self) -> bool: ...


class DecodingKeywords(TypedDict, total=False):
    language: str | Iterable[str] | None
    task: str | None
    beam_size: int
    prompt: str | None
    hotwords: str | Iterable[str] | None
    word_timestamps: bool
    vad: bool
    exact_window: bool
    fillers: bool
    repeats: bool
    dictation: bool
    numerals: bool | None
    replacements: Mapping[str, str] | None
    verify: bool
    sample_rate: float


class SpeakerKeywords(TypedDict, total=False):
    split_channels: bool
    diarize: bool
    speakers: int | Sequence[int] | None
    voices: Mapping[str, Any] | None


class FileKeywords(DecodingKeywords, SpeakerKeywords, total=False):
    start: float | None
    end: float | None
    track: Track
    progress: Progress | None
    cancel: Cancel | None


class LiveKeywords(DecodingKeywords, SpeakerKeywords, total=False):
    pause: float | None
    turn_end: str
    partials: bool
