"""The output formats. A new one is a function and a line in the table."""

from collections.abc import Callable

from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.cues import Limits
from asr_runtime.transcript.writers.json_format import to_json, to_jsonl
from asr_runtime.transcript.writers.subtitles import to_srt, to_vtt
from asr_runtime.transcript.writers.text import to_tsv, to_txt
from asr_runtime.validation import check_choice

FORMATS: dict[str, Callable[[Transcript, Limits], str]] = {
    "txt": lambda transcript, _: to_txt(transcript),
    "srt": to_srt,
    "vtt": to_vtt,
    "tsv": lambda transcript, _: to_tsv(transcript),
    "json": lambda transcript, _: to_json(transcript),
    "jsonl": lambda transcript, _: to_jsonl(transcript),
}
STREAMED_FORMATS = ("txt", "jsonl")  # Written as the segments come.
SUBTITLE_FORMATS = ("srt", "vtt")


def render(transcript: Transcript, format: str, limits: Limits) -> str:
    check_choice("format", format, FORMATS)
    return FORMATS[format](transcript, limits)
