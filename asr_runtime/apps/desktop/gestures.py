"""Turns presses into commands. It is never told which key typed something, only that one did."""

import math
import time
from collections.abc import Callable

from asr_runtime.apps.desktop.commands import Command, Discard, Shortcut, Start, Stop, Toggle

# In seconds.
SHORTEST_HOLD = 0.3
LONGEST_MODIFIER = 10.0  # A lock screen swallows releases, so none is waited for any longer.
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
        self._touched_at = -math.inf  # The first key or click since the last paste.

    @property
    def are_keys_up(self) -> bool:
        """A paste's keys would otherwise be another shortcut."""
        return self._pressed_at is None and not self._held()

    @property
    def may_have_moved(self) -> bool:
        """Whether the cursor may be elsewhere than at the end of the last paste."""
        return self._touched_at < math.inf

    def note_paste(self) -> None:
        self._touched_at = math.inf

    def note_remote(self, at: float) -> None:
        """The keys that ran a `dictate` command have not moved the cursor."""
        if self._touched_at > at - SHORTCUT_LAG:
            self._touched_at = math.inf

    def own_key(self, is_down: bool) -> None:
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
            self._end_as_shortcut()

    def escape(self) -> None:
        self._is_alone = False
        self._send(Discard())

    def other(self) -> None:
        """Any other key, or a click."""
        self._touched_at = min(self._touched_at, self._clock())
        self._end_as_shortcut()

    def _end_as_shortcut(self) -> None:
        if self._is_alone and not self._toggles:
            self._send(Shortcut(self._clock()))
        self._is_alone = False

    def _held(self) -> set[str]:
        since = self._clock() - LONGEST_MODIFIER
        return {_kind(name) for name, at in [*self._modifiers.items()] if at > since}


def _kind(key: str) -> str:
    return key.partition("_")[0]
