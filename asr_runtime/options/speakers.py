"""How many speakers to find, and which voices to name."""

import re
from collections.abc import Mapping
from typing import Any

from asr_runtime.errors import OptionError
from asr_runtime.transcript.speakers import check_name
from asr_runtime.validation import check_count

MOST_SPEAKERS = 100
ANY_COUNT = (1, MOST_SPEAKERS)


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


def check_voices(name: str, value: Any) -> dict[str, Any]:
    """A sample of audio for each person."""
    if value is not None and not isinstance(value, Mapping):
        raise OptionError(f"{name} must map names to audio, as in {{'Abbie': 'abbie.wav'}}")
    if len(voices := dict(value or {})) > MOST_SPEAKERS:
        raise OptionError(f"there can be at most {MOST_SPEAKERS} known voices")
    for person in voices:
        check_name(person)
    return voices


def parse_count(name: str, text: str | None) -> tuple[int, int] | None:
    """From what is typed as N or as FEWEST-MOST."""
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", text)):
        raise OptionError(f"{name} must be a number, or a range such as 2-4, not {text!r:.40}")
    return int(match[1]), int(match[2] or match[1])
