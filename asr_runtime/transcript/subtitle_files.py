"""Reads SubRip, WebVTT and SBV, and gives such a file new times while all else in it stays."""

import html
import math
import re
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from asr_runtime.errors import AsrError
from asr_runtime.text.scripts import joined, width
from asr_runtime.transcript import Segment, Transcript
from asr_runtime.transcript.writers.limits import Limits
from asr_runtime.transcript.writers.subtitles import stamp
from asr_runtime.transcript.writers.timing import CUT, Clock

STAMP = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,3}))?"
# Word processors turn the arrow's hyphens into a dash.
ARROW = r"[^\S\n]*[-\u2013\u2014]{1,3}>[^\S\n]*"
TIMING = re.compile(rf"^[^\S\n]*(?P<times>{STAMP}{ARROW}{STAMP})(?!\S).*$", re.MULTILINE)
YOUTUBE_TIMING = re.compile(
    r"^[^\S\n]*(\d+:\d\d:\d\d\.\d{3}),(\d+:\d\d:\d\d\.\d{3})[^\S\n]*$", re.MULTILINE
)
BROKEN_TIMING = re.compile(r"^[^\S\n]*-?\d+:\d.*-->.*$", re.MULTILINE)
NEXT_NUMBER = re.compile(r"\n[^\S\n]*\d+[^\S\n]*\n\Z")
INNER_STAMP = re.compile(f"<{STAMP}>")  # WebVTT's time for the words after it.
VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]+)>")
WEBVTT_MARKUP = re.compile(r"<rt>[^<]*|</?[\w.][^<>]*>")  # With the reading aids of ruby text.
SUBRIP_MARKUP = re.compile(r"</?(?:[ibus]|font\b[^<>]*)>|\{\\[^{}]*\}|\u2060", re.IGNORECASE)


class _Cue(NamedTuple):
    timing: re.Match[str]
    body: str


class SubtitleFile:
    def __init__(self, text: str) -> None:
        """The text has plain newlines. YouTube's SBV becomes SubRip."""
        numbers = count(1)
        text = YOUTUBE_TIMING.sub(lambda times: f"{next(numbers)}\n{times[1]} --> {times[2]}", text)
        self.format = "vtt" if text.lstrip().startswith("WEBVTT") else "srt"
        self._text, timings = text, [*TIMING.finditer(text)]
        ends = [*(timing.start() for timing in timings[1:]), len(text)]
        self._cues = [_Cue(t, text[t.end() : end]) for t, end in zip(timings, ends, strict=False)]
        for line in BROKEN_TIMING.finditer(text):
            if not TIMING.match(line[0]):
                number = text.count("\n", 0, line.start()) + 1
                raise AsrError(
                    f"line {number} has the times {line[0]!r:.60}; "
                    "write them as in 00:01:02,500 --> 00:01:04,000"
                )

    @staticmethod
    def holds(text: str) -> bool:
        return text.lstrip().startswith("WEBVTT") or any(
            each.search(text) for each in (TIMING, YOUTUBE_TIMING)
        )

    @property
    def segments(self) -> tuple[Segment, ...]:
        return tuple(map(self._segment, self._cues))

    def retimed(self, transcript: Transcript, limits: Limits) -> str:
        """Each cue begins with its segment, and stays long enough to be read if there is room."""
        segments, mark = transcript.segments, "." if self.format == "vtt" else ","
        parts = [self._text[: self._cues[0].timing.start()]]
        gap = Clock(limits).gap / 1000
        latest = [*(each.start - gap for each in segments[1:]), transcript.duration or math.inf]
        for (timing, body), segment, limit in zip(self._cues, segments, latest, strict=True):
            needed = limits.reading_time(width(segment.text))
            end = min(max(segment.end, segment.start + needed), limit)
            if end < segment.end - CUT:  # The two are said at once.
                end = segment.end
            first = round(segment.start * 1000)
            last = max(round(end * 1000), first + 1)
            settings = self._text[timing.end("times") : timing.end()]
            parts.append(f"{stamp(first, mark)} --> {stamp(last, mark)}{settings}")
            parts.append(_shifted(body, segment.start - _times(timing)[0], first, last))
        return "".join(parts)

    def _segment(self, cue: _Cue) -> Segment:
        speaker = None
        if self.format == "vtt":
            body = cue.body.partition("\n\n")[0]  # A note or the next cue's name may follow.
            voice = VOICE.search(body)
            speaker = html.unescape(voice[1]).strip() or None if voice else None
            text = html.unescape(WEBVTT_MARKUP.sub("", body))
        else:
            is_last = cue is self._cues[-1]
            text = SUBRIP_MARKUP.sub("", cue.body if is_last else NEXT_NUMBER.sub("", cue.body))
        start, end = _times(cue.timing)
        lines = (line.strip() for line in text.split("\n"))
        return Segment(start=start, end=max(start, end), text=joined(lines), speaker=speaker)


def _times(timing: re.Match[str]) -> tuple[float, float]:
    return _seconds(timing.groups()[1:5]), _seconds(timing.groups()[5:])


def _seconds(parts: Sequence[str | None]) -> float:
    hours, minutes, seconds, fraction = (part or "0" for part in parts)
    return int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")


def _shifted(body: str, seconds: float, first: int, last: int) -> str:
    def moved(match: re.Match[str]) -> str:
        milliseconds = round((_seconds(match.groups()) + seconds) * 1000)
        return f"<{stamp(min(max(milliseconds, first), last), '.')}>"

    return INNER_STAMP.sub(moved, body)
