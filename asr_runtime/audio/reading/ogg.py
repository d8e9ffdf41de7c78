"""Reads from an Ogg file's pages what FFmpeg does not tell."""

import re
from itertools import pairwise

from asr_runtime.audio.reading.streams import FromHere

FIRST_PAGE = re.compile(rb"OggS\x00\x02\x00{8}")  # Version 0, "begins a stream", position 0.
LAST_PAGE = re.compile(rb"OggS\x00[\x04-\x07]")  # Version 0, "ends a stream".
HEADER_BYTES = 27  # The last of them counts the page's segments, whose sizes follow.
CHUNK_BYTES = 1 << 20
SAME_LINK = 256  # The first pages of streams that play together lie closer than this.


def links(file: FromHere) -> list[FromHere]:
    """The parts of a chained file. FFmpeg stops at one with another rate or layout."""
    pages = _find(file, FIRST_PAGE)
    starts = [page for before, page in pairwise(pages) if page - before > SAME_LINK]
    return [file.anew(start, end) for start, end in pairwise([0, *starts, file.size])]


def is_complete(file: FromHere) -> bool:
    """Whether every stream that begins also ends."""
    ended = {_stream(file, page) for page in _find(file, LAST_PAGE) if _is_whole(file, page)}
    return all(_stream(file, page) in ended for page in _find(file, FIRST_PAGE))


def _stream(file: FromHere, page: int) -> bytes:
    return file.bytes_at(page + 14, 4)  # Its serial number.


def _is_whole(file: FromHere, page: int) -> bool:
    count = file.bytes_at(page, HEADER_BYTES)[-1]
    sizes = file.bytes_at(page + HEADER_BYTES, count)
    return page + HEADER_BYTES + count + sum(sizes) <= file.size


def _find(file: FromHere, pattern: re.Pattern[bytes]) -> list[int]:
    return [
        offset + match.start()
        for offset in range(0, file.size, CHUNK_BYTES)
        for match in pattern.finditer(file.bytes_at(offset, CHUNK_BYTES + HEADER_BYTES))
        if match.start() < CHUNK_BYTES
    ]
