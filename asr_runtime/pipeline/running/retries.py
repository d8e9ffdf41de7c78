"""Remembers which models could not be had, and says when to try for them again."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from asr_runtime.errors import ModelError

Result = TypeVar("Result")

# After a second failure, the rest is this many times as long as the attempt took. So a network
# that lets requests time out costs a tenth of the time, and one that refuses them is always tried.
PATIENCE = 10
LONGEST_REST = 600.0  # Seconds.


class Failure(NamedTuple):
    message: str  # The error itself would keep all that its frames hold.
    due: float


class Retries:
    def __init__(self) -> None:
        self.reported: set[str] = set()  # The models whose lack has been logged.
        self._failures: dict[str, Failure] = {}
        self._in_background = threading.Lock()

    def attempt(self, name: str, action: Callable[[], Result]) -> Result:
        """Raises the last failure again, if the next attempt is not due yet."""
        began, failure = time.monotonic(), self._failures.get(name)
        if failure and began < failure.due:
            raise ModelError(failure.message)
        try:
            result = action()
        except ModelError as error:
            rest = min(PATIENCE * (time.monotonic() - began), LONGEST_REST) if failure else 0.0
            self._failures[name] = Failure(str(error), time.monotonic() + rest)
            raise
        self._failures.pop(name, None)
        return result

    def hasten(self) -> None:
        """Makes every attempt due, since without a model there is nothing to spend the time on."""
        self._failures.clear()

    def in_background(self, action: Callable[[str], object]) -> None:
        """Tries again for those that are due, where no caller can wait for that."""

        def run() -> None:
            try:
                for name in due:
                    with suppress(ModelError):
                        self.attempt(name, partial(action, name))
            finally:
                self._in_background.release()

        due = [name for name, each in self._failures.copy().items() if each.due <= time.monotonic()]
        if due and self._in_background.acquire(blocking=False):
            threading.Thread(target=run, name="asr-runtime-fetching", daemon=True).start()
