"""Tells one recording from another by its content, mostly without reading it."""

import hashlib
import os
import stat
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

UNKNOWN = ""  # In place of a digest. It matches nothing, not even itself.


class Recording:
    """An input as it was when last looked at. A pipe, or live audio, is a new one every time."""

    def __init__(self, path: str | None) -> None:
        self.path = path
        self.stamp = ""
        self.look_again()

    def look_again(self) -> None:
        status = _status(self.path)
        if _stamp(status) != self.stamp:
            vars(self).pop("digest", None)
        self.is_file = status is not None
        self.stamp = _stamp(status)
        self.modified = status.st_mtime_ns if status else time.time_ns()
        self.touched = last_touched(status) if status else self.modified

    @cached_property
    def digest(self) -> str:
        return file_digest(self.path) if self.path and self.is_file else UNKNOWN

    def matches(self, digest: str, stamp: str) -> bool:
        if digest == UNKNOWN or not self.is_file:
            return False
        if stamp == self.stamp and "digest" not in vars(self):
            self.digest = digest
        return digest == self.digest

    def was_rewritten(self) -> bool:
        """Since the last look. If so, nobody can say which bytes were transcribed."""
        status = _status(self.path)
        if not (self.path and status) or _stamp(status) == self.stamp:
            return False
        if status.st_mtime_ns == self.modified and file_digest(self.path) == self.digest:
            return False
        self.digest = UNKNOWN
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


def file_digest(path: str | os.PathLike[str]) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return UNKNOWN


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
