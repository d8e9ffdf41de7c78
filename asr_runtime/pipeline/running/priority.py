"""Makes work on files wait while live audio is being worked on."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Where live audio takes every moment, files still get a turn this long after such a wait.
LONGEST_WAIT, TURN = 2.0, 0.2  # Seconds.


class Priority:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._claims = 0
        self._turn_ends = 0.0

    @contextmanager
    def claim(self) -> Iterator[None]:
        with self._changed:
            self._claims += 1
        try:
            yield
        finally:
            with self._changed:
                self._claims -= 1
                self._changed.notify_all()

    def give_way(self) -> None:
        """Called between a search's steps. A graph that is already running is not stopped."""
        if self._claims and time.monotonic() > self._turn_ends:
            with self._changed:
                if not self._changed.wait_for(lambda: not self._claims, LONGEST_WAIT):
                    self._turn_ends = time.monotonic() + TURN
