"""The output formats. A new one is a function and a line in the table."""

from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import NamedTuple

from asr_runtime.errors import OptionError
from asr_runtime.support.validation import check_choice
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.cues import haste_warning, make_cues
from asr_runtime.transcript.writers.json_format import to_json, to_jsonl
from asr_runtime.transcript.writers.limits import Limits
from asr_runtime.transcript.writers.markdown import to_md
from asr_runtime.transcript.writers.paragraphs import title_of, to_txt
from asr_runtime.transcript.writers.rttm import to_rttm
from asr_runtime.transcript.writers.subtitles import to_srt, to_vtt
from asr_runtime.transcript.writers.tables import to_csv, to_tsv
from asr_runtime.transcript.writers.ttml import to_ttml
from asr_runtime.transcript.writers.web_page import to_html
from asr_runtime.transcript.writers.word_document import to_docx


class Format(NamedTuple):
    # It is given the transcript, the limits of subtitles, the audio's file if known, and a title.
    write: Callable[[Transcript, Limits, str | None, str], str | bytes]
    encoding: str | None = "utf-8"  # None if it is not text.


FORMATS = {
    "txt": Format(lambda transcript, *_: to_txt(transcript)),
    "md": Format(lambda transcript, *_: to_md(transcript)),
    "srt": Format(lambda transcript, limits, *_: to_srt(transcript, limits)),
    "vtt": Format(lambda transcript, limits, *_: to_vtt(transcript, limits)),
    "ttml": Format(lambda transcript, limits, *_: to_ttml(transcript, limits)),
    "docx": Format(lambda transcript, _, __, title: to_docx(transcript, title), None),
    "html": Format(lambda transcript, _, __, title: to_html(transcript, title)),
    # Without a byte order mark, Excel reads it in the system's code page.
    "csv": Format(lambda transcript, *_: to_csv(transcript), "utf-8-sig"),
    "tsv": Format(lambda transcript, *_: to_tsv(transcript)),
    "json": Format(lambda transcript, *_: to_json(transcript)),
    "jsonl": Format(lambda transcript, _, file, __: to_jsonl(transcript, file)),
    "rttm": Format(lambda transcript, _, file, __: to_rttm(transcript, file)),
}
STREAMED_FORMATS = ("txt", "jsonl")  # Written as the segments come.
SUBTITLE_FORMATS = ("srt", "vtt", "ttml")
WORD_FORMATS = (*SUBTITLE_FORMATS, "docx", "html")  # They show the words' times or doubts.


def can_write(transcript: Transcript, format: str) -> bool:
    """One that was stopped early may have text and no speakers yet."""
    return format != "rttm" or bool(transcript.turns) or not transcript.segments


def warnings_about(transcript: Transcript, formats: Iterable[str], limits: Limits) -> list[str]:
    """At most one, however many of the formats are subtitles."""
    if not (subtitles := {*formats} & {*SUBTITLE_FORMATS}):
        return []
    cues = make_cues(transcript, limits, shows_names=subtitles != {"vtt"})
    return [*filter(None, [haste_warning(cues, limits)])]


def format_of(path: PurePath) -> str:
    if (suffix := path.suffix[1:].lower()) not in FORMATS:
        suffixes = ", ".join(f".{name}" for name in FORMATS)
        raise OptionError(f"the name {path} gives no format; end it in one of {suffixes}")
    return suffix


def file_content(
    transcript: Transcript, format: str, limits: Limits, file: str | None = None, title: str = ""
) -> bytes:
    write, encoding = FORMATS[check_choice("format", format, FORMATS)]
    content = write(transcript, limits, file, title_of(transcript, title))
    # An edited JSON transcript can hold half a surrogate pair, which no file can.
    return content.encode(encoding or "", "replace") if isinstance(content, str) else content


def render(transcript: Transcript, format: str, limits: Limits, file: str | None = None) -> str:
    """For standard output, which may well be a file, so any byte order mark stays."""
    if not FORMATS[check_choice("format", format, FORMATS)].encoding:
        raise OptionError(f"{format} is not text; write it to a file, with save('NAME.{format}')")
    return file_content(transcript, format, limits, file).decode()
