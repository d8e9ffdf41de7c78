"""Lets runs share an output folder: only one at a time looks at an input's outputs."""

import re
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from asr_runtime.apps.jobs.records import record_path, write_record

TAGS = re.compile(r"(\.(new|earlier)(-\d+)?)+$", re.IGNORECASE)


class OutputLock:
    """The system releases it when its process dies."""

    def __init__(self, base: Path) -> None:
        # The outputs of a.wav can take the names of a.new.wav's, so the two have one lock.
        shared = base.parent / (TAGS.sub("", base.name) or base.name)
        self._path = record_path(shared).with_suffix(".lock")
        self._lock = FileLock(self._path, thread_local=False)

    def acquire(self, *, waits: bool) -> bool:
        """Where the file system has no locks, the run goes on without."""
        with suppress(OSError, NotImplementedError):
            try:
                self._lock.acquire(blocking=waits, poll_interval=0.2)
            except Timeout:
                return False
        return True

    def release(self, *, leaves_file: bool = True) -> None:
        """Two runs could lock two files of one name, so only a failure removes it."""
        was_held = self._lock.is_locked
        self._lock.release()
        if was_held and not leaves_file:
            write_record(self._path, None)
