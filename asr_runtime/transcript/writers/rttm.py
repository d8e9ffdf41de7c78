"""Who spoke when, in NIST's RTTM."""

from pathlib import PurePath

from asr_runtime.errors import OptionError
from asr_runtime.transcript import Transcript, turns_of
from asr_runtime.transcript.writers.text import one_line


def to_rttm(transcript: Transcript, file: str | None) -> str:
    recording = PurePath(file or transcript.source or "audio").stem
    turns, speakers = transcript.turns, {segment.speaker for segment in transcript.segments}
    if speakers - {None} - {turn.speaker for turn in turns}:  # Someone has edited the segments.
        turns = turns_of(transcript.segments)
    if any(segment.text for segment in transcript.segments) and not turns:
        raise OptionError(
            "rttm says who spoke when, and this transcript has no speakers; "
            "transcribe with diarization or split channels"
        )
    return "".join(
        f"SPEAKER {_field(recording)} 1 {turn.start:.3f} {turn.end - turn.start:.3f} "
        f"<NA> <NA> {_field(turn.speaker)} <NA> <NA>\n"
        for turn in turns
    )


def _field(text: str) -> str:
    """Fields are parted by white space, and there is no way to quote one."""
    return "_".join(one_line(text).encode(errors="replace").decode().split()) or "_"
