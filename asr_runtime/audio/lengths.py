"""Checks the length in a WAV, CAF or AVI header. Recorders that are killed leave it wrong."""

import enum
import re
import struct

from asr_runtime.audio.streams import FromHere

# Programs that write to a pipe cannot know the length, and put one near 2 or 4 GB instead.
PLACEHOLDERS = (range(0x7FFF_0000, 0x8000_0001), range(0xFFFF_0000, 0x1_0000_0000))
MOST_CHUNKS = 1000
TAGS = (b"ID3", b"TAG", b"APE")  # Some programs append these outside any chunk.
MOST_PADDING = 4096


class Length(enum.Enum):
    PLAUSIBLE = enum.auto()  # Also for anything in another format.
    OVERSTATED = enum.auto()
    UNDERSTATED = enum.auto()


def check_length(file: FromHere) -> Length:
    header = file.bytes_at(0, 12)
    if header[:4] == b"caff":
        return _judge_caf(file)
    if header[:4] == b"RIFF" and header[8:] == b"AVI ":
        _, size = _chunk_at(file, 0)
        return _judge(file, size, 8 + size) if 8 + size > file.size else Length.PLAUSIBLE
    if header[:4] != b"RIFF" or header[8:] != b"WAVE":
        return Length.PLAUSIBLE
    offset = len(header)
    for _ in range(MOST_CHUNKS):
        name, size = _chunk_at(file, offset)
        offset += 8 + size
        if name == b"data":
            return _judge(file, size, offset)
        offset += size % 2
    return Length.PLAUSIBLE


def _judge(file: FromHere, size: int, end: int) -> Length:
    if end > file.size:
        is_placeholder = any(size in placeholders for placeholders in PLACEHOLDERS)
        return Length.PLAUSIBLE if is_placeholder else Length.OVERSTATED
    if file.size - end <= (MOST_PADDING if size else 0):
        return Length.PLAUSIBLE
    for start in {end, end + size % 2}:  # Not every writer pads a chunk to an even length.
        name, next_size = _chunk_at(file, start)
        is_chunk = re.fullmatch(rb"[\w ]{4}", name) and start + 8 + next_size <= file.size
        if is_chunk or name.startswith(TAGS):
            return Length.PLAUSIBLE
    return Length.UNDERSTATED


def _judge_caf(file: FromHere) -> Length:
    offset = 8
    for _ in range(MOST_CHUNKS):
        name, size = struct.unpack(">4sq", file.bytes_at(offset, 12).ljust(12, b"\0"))
        offset += 12 + max(size, 0)  # -1 says that the samples run to the end of the file.
        if name == b"data":
            return Length.OVERSTATED if offset > file.size else Length.PLAUSIBLE
    return Length.PLAUSIBLE


def _chunk_at(file: FromHere, offset: int) -> tuple[bytes, int]:
    name, size = struct.unpack("<4sI", file.bytes_at(offset, 8).ljust(8, b"\0"))
    return name, size
