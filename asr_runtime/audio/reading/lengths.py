"""Compares a file's size with what its header says. Recorders that are killed leave that wrong.

The decoders cannot be asked: they shorten a stated length to fit the file.
"""

import enum
import re
import struct
from typing import Any

from asr_runtime.audio.reading import ogg
from asr_runtime.audio.reading.streams import FromHere

# Programs that write to a pipe cannot know the length, and put one near 2 or 4 GB instead.
PLACEHOLDERS = (range(0x7FFF_0000, 0x8000_0001), range(0xFFFF_0000, 0x1_0000_0000))
MOST_CHUNKS = 1000
TAGS = (b"ID3", b"TAG", b"APE")  # Some programs append these outside any chunk.
MOST_PADDING = 4096
RIFF_CHUNK, AIFF_CHUNK, CAF_CHUNK = "<4sI", ">4sI", ">4sq"  # A name and a size.


class Length(enum.Enum):
    PLAUSIBLE = enum.auto()  # Also for formats that state none.
    OVERSTATED = enum.auto()
    UNDERSTATED = enum.auto()


def check_length(file: FromHere) -> Length:
    match _unpack(file, 0, "4s4x4s"):
        case b"RIFF", b"WAVE":
            start, size = _find_chunk(file, b"data", 12, RIFF_CHUNK)
            if start and _has_sound_after(file, start + size, size):
                return Length.UNDERSTATED
        case b"RIFF", b"AVI ":
            start, size = 8, *_unpack(file, 4, "<I")
        case b"RF64", b"WAVE":
            start, size = 8, *_unpack(file, 20, "<q")
        case b"riff", _:  # W64
            start, size = 0, *_unpack(file, 16, "<q")
        case b"FORM", b"AIFF" | b"AIFC":
            start, size = _find_chunk(file, b"SSND", 12, AIFF_CHUNK)
        case b"caff", _:
            start, size = _find_chunk(file, b"data", 8, CAF_CHUNK, alignment=1)
        case b".snd", _:  # AU
            start, size = _unpack(file, 4, ">II")
        case b"dns.", _:
            start, size = _unpack(file, 4, "<II")
        case b"OggS", _:
            return Length.PLAUSIBLE if ogg.is_complete(file) else Length.OVERSTATED
        case _:
            return Length.PLAUSIBLE
    is_placeholder = any(size in placeholders for placeholders in PLACEHOLDERS)
    is_overstated = start + size > file.size and not is_placeholder
    return Length.OVERSTATED if is_overstated else Length.PLAUSIBLE


def _find_chunk(
    file: FromHere, wanted: bytes, offset: int, layout: str, alignment: int = 2
) -> tuple[int, int]:
    """Where its content starts, and its size. Both are 0 if there is no such chunk."""
    for _ in range(MOST_CHUNKS):
        name, size = _unpack(file, offset, layout)
        offset += struct.calcsize(layout)
        if name == wanted:
            return offset, size
        offset += max(size, 0) + size % alignment
    return 0, 0


def _has_sound_after(file: FromHere, end: int, size: int) -> bool:
    """Whether a WAV file's samples are followed by something other than padding, tags or chunks."""
    if file.size - end <= (MOST_PADDING if size else 0):
        return False
    for start in {end, end + size % 2}:  # Not every writer pads a chunk to an even length.
        name, next_size = _unpack(file, start, RIFF_CHUNK)
        is_chunk = re.fullmatch(rb"[\w ]{4}", name) and start + 8 + next_size <= file.size
        if is_chunk or name.startswith(TAGS):
            return False
    return True


def _unpack(file: FromHere, offset: int, layout: str) -> tuple[Any, ...]:
    count = struct.calcsize(layout)
    return struct.unpack(layout, file.bytes_at(offset, count).ljust(count, b"\0"))
