"""Tells one recording from another by its content, mostly without reading it."""

import hashlib
import os
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

UNKNOWN = ""  # In place of a digest. It matches nothing, not even itself.
READ_BYTES = 1 << 20


class Recording:
    """An input as it was when last looked at. A pipe, or live audio, is a new one every time."""

    def __init__(self, path: str | None) -> None:
        self.path = path
        self.stamp = ""
        self._digests: dict[int, str] = {}  # Of its first bytes, by their number.
        self.look_again()

    def look_again(self) -> None:
        status = _status(self.path)
        if _stamp(status) != self.stamp:
            self._digests.clear()
        self.is_file = status is not None
        self.stamp, self._size = _stamp(status), status.st_size if status else 0
        self.modified = status.st_mtime_ns if status else time.time_ns()
        self.touched = last_touched(status) if status else self.modified

    @property
    def digest(self) -> str:
        return self._digest_of(self._size)

    def matches(self, digest: str, stamp: str) -> bool:
        if digest == UNKNOWN or not self.is_file:
            return False
        if stamp == self.stamp:
            self._digests.setdefault(self._size, digest)
        return digest == self.digest

    def continues(self, digest: str, stamp: str) -> bool:
        """Whether that was its beginning, as it is of a file that was still being copied."""
        size = int(text) if (text := stamp.partition(":")[0]).isdecimal() else 0
        return 0 < size < self._size and UNKNOWN != digest == self._digest_of(size)

    def was_rewritten(self) -> bool:
        """Since the last look. Unless it only grew, nobody can say which bytes were transcribed."""
        status = _status(self.path)
        if not (self.path and status) or _stamp(status) == self.stamp:
            return False
        is_intact = file_digest(self.path, self._size) == self.digest
        if is_intact and (status.st_size, status.st_mtime_ns) == (self._size, self.modified):
            return False
        if not (is_intact and status.st_size > self._size):
            self._digests[self._size] = UNKNOWN
        return True

    def name_from(self, folder: Path | None) -> str | None:
        """The way to it from a transcript's folder, or only its name if that way tells too much."""
        if not (self.path and self.is_file):
            return None
        file = Path(self.path).parent.resolve() / Path(self.path).name
        with suppress(ValueError, RuntimeError):  # On another drive, or there is no home folder.
            if folder:
                shared = Path(os.path.commonpath([file, folder := folder.resolve()]))
                if shared != shared.parent and shared not in Path.home().resolve().parents:
                    return Path(os.path.relpath(file, folder)).as_posix()
        return file.name

    def _digest_of(self, size: int) -> str:
        if size not in self._digests:
            self._digests[size] = (
                file_digest(self.path, size) if self.path and self.is_file else UNKNOWN
            )
        return self._digests[size]


def file_digest(path: str | os.PathLike[str], size: int = sys.maxsize) -> str:
    """Of its first `size` bytes."""
    digest = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            while data := file.read(min(size - file.tell(), READ_BYTES)):
                digest.update(data)
    except OSError:
        return UNKNOWN
    return digest.hexdigest()


def last_touched(status: os.stat_result) -> int:
    """Unlike the date of its content, this moves on when a file is copied or moved into place."""
    return max(status.st_mtime_ns, status.st_ctime_ns)


def _status(path: str | None) -> os.stat_result | None:
    with suppress(OSError, ValueError):  # An edited transcript may name what no path can be.
        if path and stat.S_ISREG((status := os.stat(path)).st_mode):
            return status
    return None


def _stamp(status: os.stat_result | None) -> str:
    if not status:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
