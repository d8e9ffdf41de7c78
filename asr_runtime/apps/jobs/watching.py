"""Follows folders, and gives their recordings once those have stopped changing."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import watchfiles

from asr_runtime.apps.jobs.inputs import Input, find_inputs
from asr_runtime.apps.jobs.interrupts import DeferredInterrupts
from asr_runtime.apps.jobs.recordings import Recording
from asr_runtime.apps.jobs.records import FOLDER
from asr_runtime.audio.reading.folders import TEXT_SUFFIXES
from asr_runtime.errors import AsrError, reason

# In seconds.
QUIET = 5.0  # Without a change, for a file to count as whole.
FIRST_RETRY = 600.0  # After a failure. Each later pause is twice as long.
# Network shares and linked folders report no changes, so it looks anyway, but seldom.
SHORTEST_REST = 60.0
LOOKING_SHARE = 0.001  # Of the time, at most.
# Browsers and other programs rename these once they are whole.
UNFINISHED = (".part", ".crdownload", ".download", ".opdownload", ".filepart", ".tmp", ".!qb")


@dataclass
class _Seen:
    stamp: str
    due: float  # By the monotonic clock. Infinite once it has been given out.
    pause: float = FIRST_RETRY


class Watcher:
    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = folders
        self._seen: dict[str, _Seen] = {}
        self._due = 0.0  # When it must look, even if nothing has changed.

    def __iter__(self) -> Iterator[list[Input]]:
        """Without end. Those that are there at the start come too, and any that change again."""
        return filter(None, (self.look(has_changed=changed) for changed in self._ticks()))

    def look(self, *, has_changed: bool) -> list[Input]:
        if (began := time.monotonic()) < self._due and not has_changed:
            return []
        ready = self._ready()
        rest = max(SHORTEST_REST, (time.monotonic() - began) / LOOKING_SHARE)
        self._due = min([began + rest, *(seen.due for seen in self._seen.values())])
        return ready

    def retry(self, paths: Iterable[str]) -> None:
        """The disk may have room by then, or the network be back."""
        for seen in (self._seen[path] for path in paths):
            seen.due, seen.pause = time.monotonic() + seen.pause, 2 * seen.pause

    def _ready(self) -> list[Input]:
        before, self._seen, ready = self._seen, {}, []
        for item in find_inputs(self._folders):
            if (stamp := Recording(item.path).stamp) and not item.path.lower().endswith(UNFINISHED):
                seen = before.get(item.path)
                if not seen or seen.stamp != stamp:
                    seen = _Seen(stamp, time.monotonic() + QUIET)
                elif seen.due <= time.monotonic():
                    seen.due = math.inf
                    ready.append(item)
                self._seen[item.path] = seen
        return ready

    def _ticks(self) -> Iterator[bool]:
        """About once a second, whether anything has changed."""
        changes = watchfiles.watch(
            *self._folders,
            watch_filter=None,  # It would not yield for as long as filtered changes go on.
            step=250,
            rust_timeout=1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        while True:
            try:
                with DeferredInterrupts():  # It would take every signal for Ctrl-C.
                    changed = next(changes)
            except (OSError, RuntimeError) as error:
                raise AsrError(
                    f"cannot watch {', '.join(self._folders)}: {reason(error)}; "
                    "set WATCHFILES_FORCE_POLLING=1 to do without the system's help"
                ) from error
            yield any(_may_matter(Path(path)) for _, path in changed)


def _may_matter(path: Path) -> bool:
    """Our own outputs and records do not."""
    is_hidden = path.name.startswith(".") or path.parent.name == FOLDER
    return not is_hidden and path.suffix.lower() not in TEXT_SUFFIXES
