"""Gives the decoders plain, nameless byte streams, so that they go by content alone."""

from __future__ import annotations

import copy
import hashlib
import io
import re
import shutil
from contextlib import suppress
from typing import IO

# WAV, Ogg, FLAC, Matroska, tagged and bare MP3, AAC: formats that need no seeking to be decoded.
STREAMABLE = re.compile(rb"RIFF....WAVE|OggS|fLaC|\x1aE\xdf\xa3|ID3|\xff[\xe0-\xff]", re.DOTALL)
SIGNATURE_BYTES = 12
PARTS, PART_BYTES = 16, 4096  # Stored transcripts depend on these.


class FromHere:
    """A seekable file from its present position on, with a reading position of its own.

    Decoders read through C callbacks, which cannot pass an exception on. So a failed read looks
    like the end of the file to them, and is raised afterwards.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._origin = file.tell()
        file.seek(0, io.SEEK_END)
        self.size = file.tell() - self._origin
        self._position = 0
        self._failures: list[OSError] = []

    def anew(self, start: int = 0, end: int | None = None) -> FromHere:
        reader = copy.copy(self)
        reader._origin, reader._position = self._origin + start, 0
        reader.size = (self.size if end is None else end) - start
        return reader

    def bytes_at(self, offset: int, count: int) -> bytes:
        if offset >= self.size:
            return b""
        self._file.seek(self._origin + offset)
        return self._file.read(min(count, self.size - offset))

    def digest(self) -> str | None:
        """Of its size and some parts from all over it, so that no length makes it slow."""
        with suppress(OSError, ValueError):  # Its decoder reports that.
            parts = (self.bytes_at(self.size * n // PARTS, PART_BYTES) for n in range(PARTS))
            return hashlib.sha256(b"%d:" % self.size + b"".join(parts)).hexdigest()[:32]
        return None

    def read(self, count: int) -> bytes:
        try:
            data = self.bytes_at(self._position, count)
        except (OSError, ValueError) as error:  # The second is how a closed file objects.
            self._failures.append(error if isinstance(error, OSError) else OSError(str(error)))
            return b""
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max((0, self._position, self.size)[whence] + offset, 0)
        return self._position

    def tell(self) -> int:
        return self._position

    def raise_any_failure(self) -> None:
        if self._failures:
            raise self._failures[0]


class Spool:
    """A stream that cannot seek. What is read is copied to disk until a decoder has accepted it."""

    def __init__(self, stream: IO[bytes], scratch: IO[bytes]) -> None:
        self._stream = stream
        self._copy = scratch
        self._read = getattr(stream, "read1", stream.read)  # read1 does not wait for a full buffer.
        self._unread = b""
        while len(self._unread) < SIGNATURE_BYTES and (more := stream.read(1)):
            self._unread += more
        self._copying = True

    def is_streamable(self) -> bool:
        return bool(STREAMABLE.match(self._unread))

    def read(self, count: int) -> bytes:
        data, self._unread = self._unread[:count], self._unread[count:]
        data = data or self._read(count)
        if self._copying:
            self._copy.write(data)
        return data

    def stop_copying(self) -> None:
        self._copying = False

    def whole(self) -> FromHere:
        """Wait for the stream's end, and give all of it as a file."""
        self._copy.write(self._unread)
        shutil.copyfileobj(self._stream, self._copy)
        self._copy.seek(0)
        return FromHere(self._copy)

    def raise_any_failure(self) -> None:
        """Nothing is held back: only PyAV reads a spool, and it passes exceptions on."""
