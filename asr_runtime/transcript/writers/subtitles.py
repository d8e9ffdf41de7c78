"""SubRip and WebVTT."""

import html
import re

from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.cues import Cue, Limits, make_cues
from asr_runtime.transcript.writers.paragraphs import clock
from asr_runtime.transcript.writers.text import one_line

# SubRip has no escapes. An invisible word joiner keeps these from being read as markup or timing.
SUBRIP_SYNTAX = re.compile(r"<(?=[A-Za-z/])|\{(?=\\)|--(?=>)")


def to_srt(transcript: Transcript, limits: Limits) -> str:
    return "".join(
        f"{number}\n{_timing(cue, ',')}\n" + SUBRIP_SYNTAX.sub("\\g<0>\u2060", cue.text) + "\n\n"
        for number, cue in enumerate(make_cues(transcript, limits, labelled=True), 1)
    )


def to_vtt(transcript: Transcript, limits: Limits) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{_timing(cue, '.')}\n{_voice(cue.speaker)}{html.escape(cue.text, quote=False)}\n\n"
        for cue in make_cues(transcript, limits, labelled=False)
    )


def _voice(speaker: str | None) -> str:
    # A name that ends in dashes would make a timing arrow with the tag's end.
    name = html.escape(one_line(speaker or ""), quote=False).replace("--", "-&#45;")
    return f"<v {name}>" if name.strip() else ""


def _timing(cue: Cue, decimal_mark: str) -> str:
    return f"{stamp(cue.start, decimal_mark)} --> {stamp(cue.end, decimal_mark)}"


def stamp(milliseconds: int, decimal_mark: str) -> str:
    return f"{clock(milliseconds // 1000)}{decimal_mark}{milliseconds % 1000:03}"
