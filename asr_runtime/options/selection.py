"""Which part of an input to read, and which of its tracks or channels are speakers."""

import math
import numbers
import re
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, cast

from asr_runtime.errors import OptionError
from asr_runtime.support.validation import shown

Track: TypeAlias = int | Literal["all"] | None

LATEST_TIME = 1e9  # Seconds.
NUMBER = re.compile(r"[+-]?\d{1,9}")


@dataclass(frozen=True)
class Selection:
    start: float = 0.0  # In seconds from the start of the file.
    end: float = math.inf
    track: Track = None  # From 1. None is the file's default track.
    split_channels: bool = False

    def __post_init__(self) -> None:
        if self.end <= self.start:
            raise OptionError(f"end ({self.end:g} s) must come after start ({self.start:g} s)")

    @property
    def has_speakers(self) -> bool:
        return self.split_channels or self.track == "all"


EVERYTHING = Selection()


def parse_time(name: str, text: str | None) -> float | None:
    """Seconds, from what is typed as seconds or as [HH:]MM:SS."""
    if text is None:
        return None
    try:
        first, *rest = parts = [float(part) for part in text.split(":")]
        if len(parts) > 3 or "-" in text or not all(part < 60 for part in rest):
            raise ValueError
    except ValueError:
        raise OptionError(f"{name} must be seconds or [HH:]MM:SS, not {text!r:.40}") from None
    for part in rest:
        first = 60 * first + part
    return first


def parse_track(text: str | None) -> Track:
    """From what is typed."""
    if (typed := (text or "").strip().lower()) == "all":
        return "all"
    return check_track("track", int(typed) if NUMBER.fullmatch(typed) else text)


def check_track(name: str, value: Any) -> Track:
    is_number = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (value >= 1 if is_number else value in (None, "all")):
        raise OptionError(f"{name} must be a number from 1, or 'all', not {shown(value)}")
    return cast(Track, value)


def check_time(name: str, value: Any, default: float) -> float:
    if value is None or value == default:
        return default
    if not isinstance(value, numbers.Real) or not 0 <= cast(float, value) <= LATEST_TIME:
        raise OptionError(f"{name} must be a number of seconds from 0, not {shown(value)}")
    return float(value)
