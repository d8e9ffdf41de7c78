"""The text that is to be timed, from any of the forms that people have it in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise

from asr_runtime.errors import AsrError, OptionError
from asr_runtime.pipeline.aligning.documents import without_markup
from asr_runtime.pipeline.aligning.layouts import laid_out
from asr_runtime.pipeline.aligning.screenplays import Line
from asr_runtime.text.files import with_plain_newlines
from asr_runtime.text.scripts import ends_sentence, is_note, is_spoken, joined, starts_sentence
from asr_runtime.transcript import Segment, Transcript
from asr_runtime.transcript.edits import CONFLICT
from asr_runtime.transcript.subtitle_files import SubtitleFile
from asr_runtime.transcript.words import split_words

JSON_OBJECT = re.compile(r'\A\s*\{\s*"|"segments"\s*:\s*\[')  # Even with something before it.
# A name of up to four words, and a colon. Whether it is a label, only the audio can tell.
LABEL = re.compile(r"((?:[^\s:\uff1a]{1,30} ){0,3}[^\s:\uff1a]{1,30}) ?(?::(?:\s+|$)|\uff1a\s*)")
SPACES = re.compile(r"[ \t]+")
# No-break spaces stay as typed, except where they would hide a layout: in a label, and in a
# line that has no plain space, an early time or an indent.
LAYOUT = re.compile(r"(?m)^(?:[^ \n]+$|.{0,60}\d:\d\d.*|[^:\n]{0,60}[^:\s]:\S*\xa0*|[ \xa0]{4}.*)")


@dataclass(frozen=True)
class Script:
    segments: tuple[Segment, ...]  # Plain text has one for each line that was not merely wrapped.
    is_timed: bool = False  # If so, its segments stay as they are divided.
    subtitles: SubtitleFile | None = None
    warnings: tuple[str, ...] = ()

    @cached_property
    def words(self) -> list[list[str]]:
        """Each segment's, with the space before them."""
        return [split_words(segment.text) for segment in self.segments]


def read_script(given: object) -> Script:
    """From a Transcript, or from plain text, subtitles or JSON, told apart by content."""
    if isinstance(given, Transcript):
        script = Script(given.segments, is_timed=True)
    elif not isinstance(given, str):
        raise OptionError(f"align takes text or a Transcript, not {given!r:.40}; read a file first")
    elif JSON_OBJECT.search(text := with_plain_newlines(given)):
        stored = Transcript.from_json(text)
        conflicts = tuple(each for each in stored.warnings if str(each).startswith(CONFLICT))
        script = Script(stored.segments, is_timed=True, warnings=conflicts)
    elif SubtitleFile.holds(text):
        subtitles = SubtitleFile(text)
        script = Script(subtitles.segments, is_timed=True, subtitles=subtitles)
    else:
        text = LAYOUT.sub(lambda part: part[0].replace("\xa0", " "), text)
        lines, directions = laid_out(without_markup(text))
        left_out = "{} lines of directions are left out, from {!r:.60}"
        warnings = tuple(left_out.format(len(directions), first) for first in directions[:1])
        script = Script(tuple(_segments(lines)), warnings=warnings)
    if not any(
        is_spoken(segment.text) and (script.is_timed or not is_note(segment.text))
        for segment in script.segments
    ):
        raise AsrError("the text has no words to align")
    return script


def sentence_starts(words: list[str]) -> list[int]:
    """Those after the first."""
    pairs = enumerate(pairwise(words), 1)
    return [at for at, (a, b) in pairs if starts_sentence(b, a)]


def _segments(lines: Iterable[Line]) -> Iterator[Segment]:
    """Blank lines part the paragraphs, or else each line is one."""
    groups = groupby(lines, lambda line: bool(line.text.strip()))
    blocks = [_unwrapped(block) for has_text, block in groups if has_text]
    for block in blocks:
        for at, (text, speaker) in enumerate(block):
            segment = Segment(start=0, end=0, text=text, speaker=speaker)
            is_alone = len(blocks) == len(block) == 1  # Then its length and pauses must decide.
            yield (
                segment if is_alone else replace(segment, starts_paragraph=not (at and blocks[1:]))
            )


def _unwrapped(block: Iterable[Line]) -> list[Line]:
    lines: list[tuple[list[str], str | None]] = []
    for text, speaker in block:
        for line in filter(None, (SPACES.sub(" ", each).strip() for each in text.splitlines())):
            last = lines[-1][0][-1] if lines else ""
            goes_on = line[0].islower() and not (ends_sentence(last) or LABEL.match(line))
            if last and not is_note(last) and (goes_on or LABEL.fullmatch(last)):
                lines[-1][0].append(line)
            else:
                lines.append(([line], speaker))
    return [Line(joined(parts), speaker) for parts, speaker in lines]
