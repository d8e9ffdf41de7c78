"""What shapes subtitles."""

from dataclasses import dataclass
from typing import TypedDict

from asr_runtime.support.validation import check_choice, check_count, check_number

SPEAKER_LABELS = ("change", "always", "dash", "none")
# A cue that misses its aims by more than this is too quick or too brief. With the defaults, those
# are Netflix's limits of 20 characters a second and five sixths of a second.
TOO_QUICK, TOO_BRIEF = 20 / 17, 5 / 6


class LimitKeywords(TypedDict, total=False):
    max_line_length: int
    max_lines: int
    min_duration: float
    max_duration: float
    reading_speed: float
    frame_rate: float | None
    min_gap: float
    speaker_labels: str


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The defaults are usual in broadcasting."""

    max_line_length: int = 42
    max_lines: int = 2
    min_duration: float = 1.0
    max_duration: float = 7.0
    reading_speed: float = 17.0  # Characters a second.
    frame_rate: float | None = None
    min_gap: float = 0.083  # Two frames of film.
    speaker_labels: str = "change"

    def __post_init__(self) -> None:
        check_count("max_line_length", self.max_line_length, 1000)
        check_count("max_lines", self.max_lines, 10)
        check_number("max_duration", self.max_duration, 0.1, 3600)
        check_number("min_duration", self.min_duration, 0, self.max_duration)
        check_number("reading_speed", self.reading_speed, 1, 1000)
        if self.frame_rate is not None:
            check_number("frame_rate", self.frame_rate, 10, 240)
        check_number("min_gap", self.min_gap, 0, 1)
        check_choice("speaker_labels", self.speaker_labels, SPEAKER_LABELS)

    def reading_time(self, characters: int) -> float:
        return max(self.min_duration, characters / self.reading_speed)

    def is_too_quick(self, characters: int, seconds: float) -> bool:
        return characters > TOO_QUICK * self.reading_speed * seconds + 1e-6

    def is_too_brief(self, seconds: float) -> bool:
        return seconds < TOO_BRIEF * self.min_duration

    def haste(self, characters: int, seconds: float) -> float:
        """What it costs a reader to have only that long, where a break in mid-phrase is 1."""
        needed = self.reading_time(characters)
        if seconds >= needed:
            return 0.0
        shortfall = 2 * (1 - max(seconds, 0) / needed)
        return shortfall + self.is_too_quick(characters, seconds) + 4 * self.is_too_brief(seconds)
