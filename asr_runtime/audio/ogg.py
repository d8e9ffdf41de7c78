"""Finds the links of a chained Ogg file. FFmpeg stops at one with another rate or layout."""

import re
from itertools import pairwise

from asr_runtime.audio.streams import FromHere

FIRST_PAGE = re.compile(rb"OggS\x00\x02\x00{8}")  # Version 0, "begins a stream", position 0.
CHUNK_BYTES = 1 << 20
OVERLAP = 13  # One byte less than the pattern.
SAME_LINK = 256  # The first pages of streams that play together lie closer than this.


def links(file: FromHere) -> list[FromHere]:
    pages = [
        offset + match.start()
        for offset in range(0, file.size, CHUNK_BYTES)
        for match in FIRST_PAGE.finditer(file.bytes_at(offset, CHUNK_BYTES + OVERLAP))
    ]
    starts = [page for before, page in pairwise(pages) if page - before > SAME_LINK]
    return [file.anew(start, end) for start, end in pairwise([0, *starts, file.size])]
