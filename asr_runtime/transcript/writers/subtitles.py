"""SubRip and WebVTT."""

import html
import re
from itertools import groupby
from operator import attrgetter

from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.cues import Cue, make_cues
from asr_runtime.transcript.writers.limits import Limits
from asr_runtime.transcript.writers.paragraphs import clock
from asr_runtime.transcript.writers.text import one_line

# SubRip has no escapes. An invisible word joiner keeps these from being read as markup or timing.
SUBRIP_SYNTAX = re.compile(r"<(?=[A-Za-z/])|\{(?=\\)|--(?=>)")


def to_srt(transcript: Transcript, limits: Limits) -> str:
    return "".join(
        f"{number}\n{_timing(cue, ',')}\n" + SUBRIP_SYNTAX.sub("\\g<0>\u2060", cue.text) + "\n\n"
        for number, cue in enumerate(make_cues(transcript, limits), 1)
    )


def to_vtt(transcript: Transcript, limits: Limits) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{_timing(cue, '.')}\n{_voiced(cue, limits)}\n\n"
        for cue in make_cues(transcript, limits, shows_names=False)
    )


def _voiced(cue: Cue, limits: Limits) -> str:
    """A tag that covers its whole cue need not be closed."""
    turns = [
        (
            _voice(speaker) * (limits.speaker_labels != "none"),
            "\n".join(html.escape(line.text, quote=False) for line in lines),
        )
        for speaker, lines in groupby(cue.lines, attrgetter("speaker"))
    ]
    return "\n".join(tag + text + "</v>" * bool(tag and turns[1:]) for tag, text in turns)


def _voice(speaker: str | None) -> str:
    # A name that ends in dashes would make a timing arrow with the tag's end.
    name = html.escape(one_line(speaker or ""), quote=False).replace("--", "-&#45;")
    return f"<v {name}>" if name.strip() else ""


def _timing(cue: Cue, decimal_mark: str) -> str:
    return f"{stamp(cue.start, decimal_mark)} --> {stamp(cue.end, decimal_mark)}"


def stamp(milliseconds: int, decimal_mark: str) -> str:
    return f"{clock(milliseconds // 1000)}{decimal_mark}{milliseconds % 1000:03}"
