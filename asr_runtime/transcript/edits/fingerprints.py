"""What a transcript was like when it was written, so that a reader can tell what was edited.

They hold checksums, which a search and replace over the file leaves alone.
"""

import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from asr_runtime.transcript import Segment, Transcript, Turn

FIELD = "fingerprint"


class SegmentPrint(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str
    word_text: str
    word_times: str


class TranscriptPrint(NamedTuple):
    text: str
    segments: str  # Which there were, and in what order.
    turns: str


def checksum(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"


def text_checksum(text: str) -> str:
    """A change of white space alone is no edit."""
    return checksum(" ".join(text.split()))


def turns_checksum(turns: Iterable[Turn]) -> str:
    return checksum([(float(turn.start), float(turn.end), str(turn.speaker)) for turn in turns])


def segments_checksum(prints: Iterable[SegmentPrint | None]) -> str:
    return checksum([own and tuple(own) for own in prints])


def segment_print(segment: Segment) -> SegmentPrint:
    words = segment.words
    return SegmentPrint(
        float(segment.start),
        float(segment.end),
        text_checksum(segment.text),
        checksum(segment.speaker),
        text_checksum("".join(word.text for word in words)),
        checksum(words and (float(words[0].start), float(words[-1].end))),
    )


def add_fingerprints(fields: dict[str, Any], transcript: Transcript) -> None:
    """To the JSON that is about to be written for it."""
    prints = [segment_print(segment) for segment in transcript.segments]
    for each, own in zip(fields["segments"], prints, strict=True):
        each[FIELD] = " ".join(map(str, own))
    text, turns = text_checksum(transcript.text), turns_checksum(transcript.turns)
    fields[FIELD] = " ".join(TranscriptPrint(text, segments_checksum(prints), turns))


def read_fingerprints(
    fields: Mapping[str, Any],
) -> tuple[TranscriptPrint | None, list[SegmentPrint | None]]:
    """Earlier releases wrote none, and nor does someone who adds a segment."""
    parts = str(fields.get(FIELD)).split()
    whole = TranscriptPrint(*parts) if len(parts) == len(TranscriptPrint._fields) else None
    return whole, [_parsed(str(each.get(FIELD))) for each in fields["segments"]]


def _parsed(text: str) -> SegmentPrint | None:
    with suppress(ValueError, TypeError):
        start, end, *checksums = text.split()
        return SegmentPrint(float(start), float(end), *checksums)
    return None
