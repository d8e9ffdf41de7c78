"""Times a plain text's lines such as "[Applause]", which tell of the sound between two others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from asr_runtime.text.scripts import is_note
from asr_runtime.transcript import Segment
from asr_runtime.transcript.words import shared_out, split_words

MARGIN = 0.25  # Seconds, since speech begins and ends softly.


def with_notes(
    lines: Sequence[Segment], timed: Sequence[Sequence[Segment]], duration: float
) -> list[Segment]:
    """`timed` has the segments of each line that is no note. Notes share the time between those."""
    segments, done = list[Segment](), 0
    for are_notes, group in groupby(lines, lambda line: is_note(line.text)):
        own = [*group]
        if are_notes:
            start = segments[-1].end if segments else 0.0
            end = timed[done][0].start if done < len(timed) else duration
            margin = min(MARGIN, max(end - start, 0) / 8)
            segments += _spread(own, start + margin, max(end - margin, start + margin))
        else:
            segments += (segment for line in timed[done : done + len(own)] for segment in line)
            done += len(own)
    return segments


def _spread(notes: Sequence[Segment], start: float, end: float) -> Iterator[Segment]:
    each = (end - start) / len(notes)
    for at, note in enumerate(notes):
        shared = shared_out(split_words(note.text), start + at * each, start + (at + 1) * each)
        words = [
            replace(w, start=round(w.start, 3), end=round(w.end, 3), probability=0.0, doubtful=True)
            for w in shared
        ]
        first, last = words[0].start, words[-1].end
        yield replace(
            note, start=first, end=last, words=tuple(words), confidence=0.0, doubtful=True
        )
