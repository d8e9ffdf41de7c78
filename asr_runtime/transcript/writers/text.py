"""Plain text in paragraphs, and a table for spreadsheets."""

import re

from asr_runtime.text.scripts import ends_sentence, separator
from asr_runtime.transcript import Segment, Transcript

PARAGRAPH_PAUSE = 2.0  # Seconds.
# Past the first length in characters a paragraph ends with a sentence, and past the second anyway.
PARAGRAPH_LENGTHS = (500, 1200)
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def one_line(text: str) -> str:
    return CONTROLS.sub(" ", text)


class Paragraphs:
    """Lays out segments as they come."""

    def __init__(self) -> None:
        self._last: Segment | None = None
        self._length = 0

    def add(self, segment: Segment) -> str:
        text = one_line(segment.text).strip()
        if not text:
            return ""
        last, self._last = self._last, segment
        gap = separator(last.text, text) if last else ""
        if last and self._ends_after(last, segment):
            gap, self._length = "\n\n", 0
        self._length += len(text)
        return gap + text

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
    rows = (
        f"{round(segment.start * 1000)}\t{round(segment.end * 1000)}\t{_cell(segment.text)}\n"
        for segment in transcript.segments
        if segment.text
    )
    return "start\tend\ttext\n" + "".join(rows)


def _cell(text: str) -> str:
    text = one_line(text).strip()
    if text.startswith(("=", "+", "-", "@")):  # A spreadsheet would run it as a formula.
        return f"'{text}"
    if text.startswith('"'):  # Readers would take it for quoting.
        return '"{}"'.format(text.replace('"', '""'))
    return text
