"""The output formats. A new one is a function and a line in the table."""

from collections.abc import Callable

from asr_runtime.options import check_choice
from asr_runtime.transcript import Transcript
from asr_runtime.writers.cues import Limits
from asr_runtime.writers.json_format import to_json, to_jsonl
from asr_runtime.writers.subtitles import to_srt, to_vtt
from asr_runtime.writers.text import to_tsv, to_txt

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
