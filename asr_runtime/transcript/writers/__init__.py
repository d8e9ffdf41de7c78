"""The output formats. A new one is a function and a line in the table."""

from collections.abc import Callable
from pathlib import PurePath

from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.cues import Limits
from asr_runtime.transcript.writers.json_format import to_json, to_jsonl
from asr_runtime.transcript.writers.markdown import to_md
from asr_runtime.transcript.writers.rttm import to_rttm
from asr_runtime.transcript.writers.subtitles import to_srt, to_vtt
from asr_runtime.transcript.writers.text import to_tsv, to_txt
from asr_runtime.validation import check_choice

# Each is given the transcript, the limits of subtitles, and the audio's file where that is known.
FORMATS: dict[str, Callable[[Transcript, Limits, str | None], str]] = {
    "txt": lambda transcript, *_: to_txt(transcript),
    "md": lambda transcript, *_: to_md(transcript),
    "srt": lambda transcript, limits, _: to_srt(transcript, limits),
    "vtt": lambda transcript, limits, _: to_vtt(transcript, limits),
    "tsv": lambda transcript, *_: to_tsv(transcript),
    "json": lambda transcript, *_: to_json(transcript),
    "jsonl": lambda transcript, _, file: to_jsonl(transcript, file),
    "rttm": lambda transcript, _, file: to_rttm(transcript, PurePath(file or "audio").stem),
}
STREAMED_FORMATS = ("txt", "jsonl")  # Written as the segments come.
SUBTITLE_FORMATS = ("srt", "vtt")


def can_write(transcript: Transcript, format: str) -> bool:
    """One that was stopped early may have text and no speakers yet."""
    return format != "rttm" or bool(transcript.turns) or not transcript.segments


def render(transcript: Transcript, format: str, limits: Limits, file: str | None = None) -> str:
    check_choice("format", format, FORMATS)
    # An edited JSON transcript can hold half a surrogate pair, which no file can.
    return FORMATS[format](transcript, limits, file).encode(errors="replace").decode()
