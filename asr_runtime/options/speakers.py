"""How many speakers to find, and which voices to name."""

import math
import re
from collections.abc import Mapping, Sized
from typing import Any, NamedTuple

from asr_runtime.errors import OptionError
from asr_runtime.options.selection import Selection, check_time
from asr_runtime.support.validation import check_count
from asr_runtime.transcript.speakers import check_name

MOST_SPEAKERS = 100
ANY_COUNT = (1, MOST_SPEAKERS)
LONGEST_SAMPLE = 30.0  # Seconds of a known voice. The rest is not read.


class VoiceSample(NamedTuple):
    audio: Any
    spans: tuple[tuple[float, float], ...]  # In seconds.
    is_needed: bool = True  # Whether too little speech is an error, and not just a warning.


def check_speakers(name: str, value: Any) -> tuple[int, int] | None:
    """The fewest and the most."""
    if value is None:
        return None
    bounds = value if isinstance(value, tuple | list) and len(value) == 2 else (value, value)
    fewest, most = (
        check_count(name, str(bound) if isinstance(bound, bool) else bound, MOST_SPEAKERS)
        for bound in bounds
    )
    if fewest > most:
        raise OptionError(f"{name} must be the fewest and then the most, not {value}")
    return fewest, most


def check_voices(name: str, value: Any) -> dict[str, VoiceSample]:
    """A sample of audio for each person."""
    if value is not None and not isinstance(value, Mapping):
        raise OptionError(f"{name} must map names to audio, as in {{'Abbie': 'abbie.wav'}}")
    if len(voices := dict(value or {})) > MOST_SPEAKERS:
        raise OptionError(f"there can be at most {MOST_SPEAKERS} known voices")
    for person in voices:
        check_name(person)
    return {person: _sample(person, given) for person, given in voices.items()}


def _sample(person: str, given: Any) -> VoiceSample:
    if isinstance(given, VoiceSample):
        return given
    # Three channels of an array are never as short as a time is.
    is_part = isinstance(given, tuple | list) and len(given) == 3 and not _is_sound(given[1])
    audio, start, end = given if is_part else (given, None, None)
    try:
        part = Selection(check_time("start", start, 0.0), check_time("end", end, math.inf))
    except OptionError as error:
        raise OptionError(f"the voice sample for {person!r}: {error}") from None
    return VoiceSample(audio, ((part.start, min(part.end, part.start + LONGEST_SAMPLE)),))


def _is_sound(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str)


def parse_count(name: str, text: str | None) -> tuple[int, int] | None:
    """From what is typed as N or as FEWEST-MOST."""
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", text)):
        raise OptionError(f"{name} must be a number, or a range such as 2-4, not {text!r:.40}")
    return int(match[1]), int(match[2] or match[1])
