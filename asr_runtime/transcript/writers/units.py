"""Divides a transcript into the pieces that a subtitle may not break."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, count, pairwise
from typing import NamedTuple

from asr_runtime.text.phrases import phrase_edges
from asr_runtime.text.scripts import ends_clause, ends_sentence, is_note, separator, width
from asr_runtime.transcript import Segment, Transcript
from asr_runtime.transcript.words import has_own_words, shared_out, spaced_words
from asr_runtime.transcript.writers.text import one_line

NUMERALS = "\\d\u3007\u4e00\u4e8c\u4e09\u56db\u4e94\u516d\u4e03\u516b\u4e5d\u5341\u767e\u5343\u4e07"
# Matched across the boundary, which is marked with a line break: 1 000, 3. 5 unspaced, $ 5, 5 %.
INSIDE_NUMBER = re.compile(
    rf"[{NUMERALS}][.,:]?\n[{NUMERALS}]|\d,?\n \d{{3}}(?!\d)|[$\u20ac\u00a3]\n ?\d"
    r"|\d\n ?(?:[%\u20ac]|[.,:]\d|(?:thousand|[mb]illion)\b)"
)
NUMBER_CONTEXT = 2  # How many characters before a boundary that pattern looks at.
OVERLAP = 0.1  # Seconds. Less than this between two segments is only inexact timing.


class Voice(NamedTuple):
    """Two people who were given one name are still two voices while they talk at once."""

    speaker: str | None = None
    number: int = 0


NOBODY = Voice()


class Unit(NamedTuple):
    text: str  # With the space before it, if there is one.
    start: float
    end: float
    ends_segment: bool = False
    voice: Voice = NOBODY
    language: str | None = None
    is_sound: bool = False  # Of a segment such as "[Applause]" or a credit, with its own cues.


def make_units(transcript: Transcript, line_width: int) -> list[list[Unit]]:
    """Those of each segment that has any."""
    segments: list[list[Unit]] = []
    ends: dict[Voice, float] = {}  # Of each one's latest segment.
    for segment in transcript.segments:
        if not (words := [word for word in _words(segment) if word.text]):
            continue
        voices = (Voice(segment.speaker, number) for number in count())
        voice = next(each for each in voices if ends.get(each, 0) <= words[0].start + OVERLAP)
        ends[voice] = words[-1].end
        language, is_sound, units = (
            segment.language or transcript.language,
            is_note(segment.text) or is_unspoken(segment),
            [],
        )
        for first, last in pairwise([0, *_breaks(words, segment.language), len(words)]):
            text = "".join(word.text for word in words[first:last])
            if segments and not first:
                text = separator(segments[-1][-1].text, text.lstrip()) + text.lstrip()
            start, end = words[first].start, words[last - 1].end
            units.append(
                Unit(text, start, max(start, end), last == len(words), voice, language, is_sound)
            )
        segments.append([piece for unit in units for piece in _fitted(unit, line_width)])
    return segments


def is_unspoken(segment: Segment) -> bool:
    """As alignment leaves a line of which it found nothing."""
    return segment.doubtful and not segment.confidence and segment.starts_paragraph is not None


def _breaks(words: Sequence[Unit], language: str | None) -> Iterator[int]:
    """The words before which a line may end: those inside neither a number nor a phrase."""
    text = "".join(word.text for word in words)
    phrases = phrase_edges(text, language)
    for at, edge in enumerate(accumulate(len(word.text) for word in words[:-1]), 1):
        before, after = text[max(edge - NUMBER_CONTEXT, 0) : edge], words[at].text
        is_marked = after.startswith(" ") or ends_clause(words[at - 1].text)
        is_marked = is_marked or ends_sentence(words[at - 1].text)
        is_in_phrase = phrases is not None and edge not in phrases and not is_marked
        if not is_in_phrase and not INSIDE_NUMBER.search(f"{before}\n{after}"):
            yield at


def _words(segment: Segment) -> list[Unit]:
    if not has_own_words(segment):
        segment = replace(segment, text=one_line(segment.text))
    return [
        Unit(re.sub(" +", " ", one_line(word.text)).rstrip(), word.start, word.end)
        for word in spaced_words(segment)
    ]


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
        unit._replace(text=piece.text, start=piece.start, end=piece.end, ends_segment=False)
        for piece in shared_out(texts, unit.start, unit.end)
    )
    pieces.append(last._replace(ends_segment=unit.ends_segment))
    return (
        pieces if len(pieces) == 1 else [p for piece in pieces for p in _fitted(piece, line_width)]
    )
