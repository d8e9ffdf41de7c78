"""Divides a transcript into the pieces that a subtitle may not break."""

import re
from dataclasses import replace
from typing import NamedTuple

from asr_runtime.text.scripts import separator, width
from asr_runtime.transcript import Segment, Transcript
from asr_runtime.transcript.words import has_own_words, shared_out, timed_words
from asr_runtime.transcript.writers.text import one_line

NUMERALS = "\\d\u3007\u4e00\u4e8c\u4e09\u56db\u4e94\u516d\u4e03\u516b\u4e5d\u5341\u767e\u5343\u4e07"
# Matched across the boundary, which is marked with a line break: 1 000, 3. 5 unspaced, $ 5, 5 %.
INSIDE_NUMBER = re.compile(
    rf"[{NUMERALS}][.,:]?\n[{NUMERALS}]|\d,?\n \d{{3}}(?!\d)|[$\u20ac\u00a3]\n ?\d"
    r"|\d\n ?(?:[%\u20ac]|[.,:]\d|(?:thousand|[mb]illion)\b)"
)


class Unit(NamedTuple):
    text: str  # With the space before it, if there is one.
    start: float
    end: float
    ends_segment: bool = False
    speaker: str | None = None


def make_units(transcript: Transcript, line_width: int) -> list[Unit]:
    units: list[Unit] = []
    for segment in transcript.segments:
        words = [word for word in _words(segment) if word.text.strip()]
        for index, word in enumerate(words):
            text = re.sub(" +", " ", word.text).rstrip()
            if units and not index:
                text = separator(units[-1].text, text.lstrip()) + text.lstrip()
            is_last = index == len(words) - 1
            unit = Unit(text, word.start, max(word.start, word.end), is_last, segment.speaker)
            if index and INSIDE_NUMBER.search(f"{units[-1].text}\n{text}"):
                before = units.pop()
                unit = unit._replace(text=before.text + text, start=before.start)
            units.append(unit)
    return [piece for unit in units for piece in _fitted(unit, line_width)]


def _words(segment: Segment) -> list[Unit]:
    if not has_own_words(segment):
        segment = replace(segment, text=one_line(segment.text))
    return [Unit(one_line(word.text), word.start, word.end) for word in timed_words(segment)]


def _fitted(unit: Unit, line_width: int) -> list[Unit]:
    """A unit too long for any line has to be broken after all."""
    if width(unit.text.strip()) <= line_width:
        return [unit]
    texts = [""]
    for part in re.findall(r" ?\S+" if " " in unit.text.strip() else r" ?\S", unit.text):
        if texts[-1] and width((texts[-1] + part).strip()) > line_width:
            texts.append("")
        texts[-1] += part
    *pieces, last = (
        Unit(piece.text, piece.start, piece.end, speaker=unit.speaker)
        for piece in shared_out(texts, unit.start, unit.end)
    )
    pieces.append(last._replace(ends_segment=unit.ends_segment))
    return (
        pieces if len(pieces) == 1 else [p for piece in pieces for p in _fitted(piece, line_width)]
    )
