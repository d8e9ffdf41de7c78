"""Which part of an input to read, and which of its tracks or channels are speakers."""

import math
import numbers
from dataclasses import dataclass
from typing import Literal, TypeAlias

from asr_runtime.errors import OptionError

Track: TypeAlias = int | Literal["all"] | None

LATEST_TIME = 1e9  # Seconds.


@dataclass(frozen=True, kw_only=True)
class Selection:
    start: float = 0.0  # In seconds from the start of the file.
    end: float = math.inf
    track: Track = None  # From 1. None is the file's default track.
    split_channels: bool = False

    @classmethod
    def parse(
        cls,
        start: float | None = None,
        end: float | None = None,
        track: Track = None,
        split_channels: bool = False,
    ) -> "Selection":
        first, last = _seconds("start", start, 0.0), _seconds("end", end, math.inf)
        if last <= first:
            raise OptionError(f"end ({last:g} s) must come after start ({first:g} s)")
        is_number = isinstance(track, numbers.Integral) and not isinstance(track, bool)
        if not (int(track or 0) >= 1 if is_number else track in (None, "all")):
            raise OptionError(f"track must be a number from 1, or 'all', not {track!r:.40}")
        return cls(start=first, end=last, track=track, split_channels=bool(split_channels))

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
    if text is None:
        return None
    if (typed := text.strip().lower()) == "all":
        return "all"
    try:
        return int(typed)
    except ValueError:
        raise OptionError(f"track must be a number from 1, or 'all', not {text!r:.40}") from None


def _seconds(name: str, value: object, default: float) -> float:
    if value is None or value == default:
        return default
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= LATEST_TIME:
        raise OptionError(f"{name} must be a number of seconds from 0, not {value!r:.40}")
    return float(value)
