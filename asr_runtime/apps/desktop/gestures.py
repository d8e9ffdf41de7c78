"""Turns presses into commands. It is never told which key typed something, only that one did."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from asr_runtime.apps.desktop.commands import Command, Discard, Shortcut, Start, Stop, Toggle

# In seconds.
SHORTEST_HOLD = 0.3
LONGEST_MODIFIER = 10.0  # A lock screen swallows releases, so none is waited for any longer.
SLOWEST_REPEAT = 2.0  # A later press follows a release that was swallowed.
SHORTCUT_LAG = 1.0  # From a desktop's shortcut to the command that it runs.


class Gestures:
    def __init__(
        self,
        send: Callable[[Command], None],
        *,
        key: str,
        toggles: bool,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._send, self._toggles, self._clock = send, toggles, clock
        self._kind = _kind(key)  # Some tools press the left Ctrl along with the right one.
        self._pressed_at: float | None = None
        self._is_alone = False
        self._modifiers: dict[str, float] = {}  # When each that is down was pressed.
        self._touches = deque([-math.inf], maxlen=2)  # The latest keys or clicks since a paste.
        self._repeated_at = 0.0

    @property
    def are_keys_up(self) -> bool:
        """A paste's keys would otherwise be another shortcut."""
        return self._pressed_at is None and not self._held()

    @property
    def may_have_moved(self) -> bool:
        """Whether the cursor may be elsewhere than at the end of the last paste."""
        return bool(self._touches)

    def note_paste(self) -> None:
        self._touches.clear()

    def note_remote(self, at: float) -> None:
        """The key that ran a `dictate` command has not moved the cursor."""
        with suppress(IndexError):
            if self._touches[-1] > at - SHORTCUT_LAG:
                self._touches.pop()

    def own_key(self, is_down: bool) -> None:
        if is_down and self._clock() - self._repeated_at > SLOWEST_REPEAT:
            self.end_as_shortcut()
            self._pressed_at = None
        self._repeated_at = self._clock()
        if is_down and self._pressed_at is None:  # Else the keyboard is repeating it.
            self._pressed_at, self._is_alone = self._clock(), self._held() <= {self._kind}
            if self._is_alone and not self._toggles:
                self._send(Start(self._pressed_at, SHORTEST_HOLD))
        elif not is_down:
            if self._is_alone:
                self._send((Toggle if self._toggles else Stop)(self._clock()))
            self._pressed_at, self._is_alone = None, False

    def modifier(self, name: str, is_down: bool) -> None:
        self._modifiers[name] = self._clock() if is_down else -math.inf
        if is_down and _kind(name) != self._kind:
            self.end_as_shortcut()

    def release_modifiers(self) -> None:
        self._modifiers.clear()

    def escape(self) -> None:
        self._is_alone = False
        self._send(Discard())

    def other(self) -> None:
        """Any other key, or a click."""
        self._touches.append(self._clock())
        self.end_as_shortcut()

    def end_as_shortcut(self) -> None:
        if self._is_alone and not self._toggles:
            self._send(Shortcut(self._clock()))
        self._is_alone = False

    def _held(self) -> set[str]:
        since = self._clock() - LONGEST_MODIFIER
        return {_kind(name) for name, at in [*self._modifiers.items()] if at > since}


def _kind(key: str) -> str:
    return key.partition("_")[0]
