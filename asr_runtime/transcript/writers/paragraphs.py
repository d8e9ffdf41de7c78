"""Lays a transcript out in paragraphs and lines, for the formats that are read as prose."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from asr_runtime.text.scripts import ends_sentence, separator
from asr_runtime.transcript import Segment, Transcript, Word
from asr_runtime.transcript.words import spaced_words
from asr_runtime.transcript.writers.text import label, one_line

PARAGRAPH_PAUSE = 2.0  # Seconds.
# Past the first length in characters a paragraph ends with a sentence, and past the second anyway.
PARAGRAPH_LENGTHS = (500, 1200)
LINE, PARAGRAPH = "\n", "\n\n"


def title_of(transcript: Transcript, given: str) -> str:
    return one_line(given or PurePosixPath(transcript.source or "").stem).strip() or "Transcript"


def clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


class Placed(NamedTuple):
    gap: str  # What comes before it: nothing, spaces, LINE or PARAGRAPH.
    word: Word  # On one line, with no space around it.
    speaker: str | None
    language: str | None


class Layout:
    """Places words as their segments come. The first one's gap is PARAGRAPH."""

    def __init__(self) -> None:
        self._last: Placed | None = None
        self._end = 0.0  # Of the last segment.
        self._length = 0
        self._breaks = 0  # Line breaks in the text since the last word.

    def add(self, segment: Segment) -> Iterator[Placed]:
        words = spaced_words(segment)
        is_all_doubtful = segment.doubtful and not any(word.doubtful for word in words)
        is_first = True
        for word in words:
            for at, line in enumerate(map(one_line, word.text.split(LINE))):
                self._breaks += at > 0
                if not (text := line.strip()):
                    continue
                gap = self._gap_before(segment, text) if is_first else line[: line.index(text)]
                if self._breaks and gap != PARAGRAPH:
                    gap = LINE * min(self._breaks, 2)
                self._length = len(text) + (0 if gap == PARAGRAPH else self._length + len(gap))
                shown = replace(word, text=text, doubtful=word.doubtful or is_all_doubtful)
                self._last, self._end = (
                    Placed(gap, shown, segment.speaker, segment.language),
                    segment.end,
                )
                self._breaks, is_first = 0, False
                yield self._last

    def _gap_before(self, segment: Segment, text: str) -> str:
        if not self._last or self._last.speaker != segment.speaker:
            return PARAGRAPH
        last = self._last.word.text
        pause, length = PARAGRAPH_PAUSE, PARAGRAPH_LENGTHS[0]
        if not ends_sentence(last):
            pause, length = 2 * PARAGRAPH_PAUSE, PARAGRAPH_LENGTHS[1]
        is_over = segment.start - self._end >= pause or self._length >= length
        starts = is_over if segment.starts_paragraph is None else segment.starts_paragraph
        return PARAGRAPH if starts else separator(last, text)


def paragraphs(transcript: Transcript) -> list[list[Placed]]:
    """The first word of each has no gap."""
    layout, found = Layout(), list[list[Placed]]()
    for placed in (each for segment in transcript.segments for each in layout.add(segment)):
        if placed.gap == PARAGRAPH:
            found.append([placed._replace(gap="")])
        else:
            found[-1].append(placed)
    return found


class PlainText:
    """Gives each segment's part of it as they come."""

    def __init__(self) -> None:
        self._layout, self._has_begun = Layout(), False

    def add(self, segment: Segment) -> str:
        parts = []
        for gap, word, speaker, _ in self._layout.add(segment):
            parts += [gap * self._has_begun, label(speaker) * (gap == PARAGRAPH), word.text]
            self._has_begun = True
        return "".join(parts)

    def finish(self) -> str:
        return LINE * self._has_begun


def to_txt(transcript: Transcript) -> str:
    text = PlainText()
    return "".join(map(text.add, transcript.segments)) + text.finish()
