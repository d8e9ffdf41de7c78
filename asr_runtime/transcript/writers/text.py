"""Plain text in paragraphs, and a table for spreadsheets."""

import re
from collections.abc import Callable
from operator import attrgetter

from asr_runtime.text.scripts import ends_sentence, separator
from asr_runtime.transcript import Segment, Transcript

PARAGRAPH_PAUSE = 2.0  # Seconds.
# Past the first length in characters a paragraph ends with a sentence, and past the second anyway.
PARAGRAPH_LENGTHS = (500, 1200)
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def one_line(text: str) -> str:
    return CONTROLS.sub(" ", text)


def label(speaker: str | None) -> str:
    """What goes before a speaker's words."""
    return "" if speaker is None else f"{one_line(speaker)}: "


class Paragraphs:
    """Lays out segments as they come."""

    def __init__(
        self,
        heading: Callable[[Segment], str] = lambda segment: label(segment.speaker),
        escape: Callable[[str], str] = str,
    ) -> None:
        self._heading, self._escape = heading, escape
        self._last: Segment | None = None
        self._length = 0

    def add(self, segment: Segment) -> str:
        text = one_line(segment.text).strip()
        if not text:
            return ""
        last, self._last = self._last, segment
        gap = separator(last.text, text) if last else ""
        if not last or last.speaker != segment.speaker or self._ends_after(last, segment):
            gap, self._length = ("\n\n" if last else "") + self._heading(segment), 0
        self._length += len(text)
        return gap + self._escape(text)

    def finish(self) -> str:
        return "\n" if self._last else ""

    def _ends_after(self, last: Segment, following: Segment) -> bool:
        paused = following.start - last.end
        if ends_sentence(last.text.split()[-1]):
            return paused >= PARAGRAPH_PAUSE or self._length >= PARAGRAPH_LENGTHS[0]
        return paused >= 2 * PARAGRAPH_PAUSE or self._length >= PARAGRAPH_LENGTHS[1]


def to_txt(transcript: Transcript) -> str:
    paragraphs = Paragraphs()
    return "".join(map(paragraphs.add, transcript.segments)) + paragraphs.finish()


def to_tsv(transcript: Transcript) -> str:
    """Times are whole milliseconds, which no locale can misread."""
    rows = [("start", "end", "speaker", "text")]
    for segment in filter(attrgetter("text"), transcript.segments):
        start, end = (str(round(seconds * 1000)) for seconds in (segment.start, segment.end))
        rows.append((start, end, _cell(segment.speaker or ""), _cell(segment.text)))
    has_speakers = any(segment.speaker is not None for segment in transcript.segments)
    return "".join("\t".join(row if has_speakers else row[:2] + row[3:]) + "\n" for row in rows)


def _cell(text: str) -> str:
    text = one_line(text).strip()
    if text.startswith(("=", "+", "-", "@")):  # A spreadsheet would run it as a formula.
        return f"'{text}"
    if text.startswith('"'):  # Readers would take it for quoting.
        return '"{}"'.format(text.replace('"', '""'))
    return text
