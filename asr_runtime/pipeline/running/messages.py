"""What the reading thread tells the caller's, in the order of the audio."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from asr_runtime.audio.channels.overlaps import Shared
from asr_runtime.errors import AsrError
from asr_runtime.transcript import Turn

if TYPE_CHECKING:
    from asr_runtime.pipeline.speakers.phrases import Phrase


@dataclass(frozen=True)
class Began:
    """The next input. Its last message is `Ended`."""


@dataclass(frozen=True)
class Opened:
    seconds: float | None  # The file's length, where it claims one.
    is_guess: bool
    channels: int  # How many are cut into spans, each by itself.
    digest: str | None


@dataclass(frozen=True)
class Speech:
    channel: str | None
    results: Future[Any]  # Of the function that the call runs on each span.
    settled: float  # No later message has speech before this time.


@dataclass(frozen=True)
class Passed:
    settled: float


@dataclass(frozen=True)
class Voices:
    channel: str | None
    phrase: Phrase


@dataclass(frozen=True)
class Talked:
    """Which channels had the speech of one span of their mix."""

    mixed: tuple[Turn, ...]
    apart: tuple[Turn, ...]  # Taken out of the mix.
    shared: Shared


@dataclass(frozen=True)
class Warned:
    text: str


@dataclass(frozen=True)
class Ended:
    seconds: float
    error: AsrError | None = None


Message: TypeAlias = Began | Opened | Speech | Passed | Voices | Talked | Warned | Ended
