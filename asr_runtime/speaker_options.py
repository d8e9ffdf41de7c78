"""How many speakers to find, and which voices to name."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from asr_runtime.errors import OptionError
from asr_runtime.selection import Selection
from asr_runtime.transcript.speakers import check_name
from asr_runtime.validation import check_count

SpeakerCount: TypeAlias = int | Sequence[int] | None

MOST_SPEAKERS = 100


@dataclass(frozen=True)
class SpeakerOptions:
    fewest: int = 1
    most: int = MOST_SPEAKERS
    voices: Mapping[str, Any] = field(default_factory=dict)  # A sample of audio for each name.

    @classmethod
    def parse(
        cls,
        selection: Selection,
        diarize: bool = False,
        speakers: SpeakerCount = None,
        voices: Mapping[str, Any] | None = None,
    ) -> SpeakerOptions | None:
        """None where no diarization is asked for."""
        if voices is not None and not isinstance(voices, Mapping):
            raise OptionError("voices must map names to audio, as in {'Abbie': 'abbie.wav'}")
        if len(voices or ()) > MOST_SPEAKERS:
            raise OptionError(f"there can be at most {MOST_SPEAKERS} known voices")
        for name in voices or ():
            check_name(name)
        if speakers is None:
            return cls(voices=dict(voices or {})) if diarize or voices else None
        if selection.has_speakers:
            raise OptionError(
                "a number of speakers cannot go with split channels or tracks; "
                "leave it out, and use diarize if a channel has several people"
            )
        is_range = isinstance(speakers, tuple | list) and len(speakers) == 2
        bounds: Any = speakers if is_range else (speakers, speakers)
        for bound in bounds:
            check_count("speakers", str(bound) if isinstance(bound, bool) else bound, MOST_SPEAKERS)
        if bounds[0] > bounds[1]:
            raise OptionError(f"speakers must be the fewest and then the most, not {speakers}")
        return cls(int(bounds[0]), int(bounds[1]), dict(voices or {}))


def parse_count(name: str, text: str | None) -> SpeakerCount:
    """From what is typed as N or as FEWEST-MOST."""
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", text)):
        raise OptionError(f"{name} must be a number, or a range such as 2-4, not {text!r:.40}")
    return int(match[1]), int(match[2] or match[1])
