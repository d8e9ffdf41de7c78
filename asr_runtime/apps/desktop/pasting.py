"""Puts texts at the cursor, in order, on a thread of its own."""

import logging
import math
import queue
import sys
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from asr_runtime.apps.desktop.clipboards import Clipboard
from asr_runtime.apps.desktop.gestures import Gestures
from asr_runtime.apps.desktop.joining import Joiner
from asr_runtime.apps.desktop.keyboards import Keyboard
from asr_runtime.errors import AsrError, reason

# In seconds.
SETTLING = 0.03  # For windows to learn of the new clipboard, and for its watchers to read it.
SLOWEST_WINDOW = 5.0
REREADING = 0.5  # A browser reads it once for the page's scripts, and again for the text field.
MOST_REREADINGS = 4
LONGEST_BLIND_GAP = 15.0
POLLING = 0.005
# These keep a copy after the first read, so that no later one is seen.
HIDES_READS = sys.platform in ("win32", "darwin")

log = logging.getLogger("asr_runtime")


class Dictated(NamedTuple):
    text: str
    began_at: float


class Paster:
    def __init__(
        self,
        clipboard: Clipboard,
        keyboard: Keyboard,
        gestures: Gestures,
        on_failure: Callable[[], None],
        *,
        sees_keys: bool,
    ) -> None:
        self._clipboard, self._keyboard, self._gestures = clipboard, keyboard, gestures
        self._on_failure = on_failure
        # Where keys cannot be seen, the next text may be for a terminal, or for an empty field.
        self._joiner = Joiner(carries_breaks=sees_keys)
        self._longest_gap = math.inf if sees_keys else LONGEST_BLIND_GAP
        self._pasted_at = -math.inf
        self._texts: queue.SimpleQueue[Dictated | None] = queue.SimpleQueue()
        self._is_closing = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(self, dictated: Dictated) -> None:
        self._texts.put(dictated)

    def close(self) -> None:
        """A paste that is under way still puts the clipboard back."""
        self._is_closing = True
        self._texts.put(None)
        self._thread.join(SLOWEST_WINDOW)

    def _run(self) -> None:
        while dictated := self._texts.get():
            if not self._wait_for_keys():
                return
            is_soon = dictated.began_at - self._pasted_at < self._longest_gap
            goes_on = is_soon and not self._gestures.may_have_moved
            piece = self._joiner.piece(dictated.text, goes_on=goes_on)
            self._pasted_at = time.monotonic()
            self._gestures.note_paste()
            try:
                if piece:
                    self._paste(piece)
            except Exception as error:  # The next paste may well succeed.
                self._pasted_at = -math.inf
                log.warning("%s. `asr-runtime dictate last` prints the text", reason(error))
                self._on_failure()

    def _wait_for_keys(self) -> bool:
        """False if it is closed first."""
        while not (self._gestures.are_keys_up or self._is_closing):
            time.sleep(POLLING)
        return not self._is_closing

    def _paste(self, text: str) -> None:
        """The old clipboard returns only after a read, or a slow window would paste that."""
        was_read = self._clipboard.was_read
        while True:
            self._clipboard.offer(text)
            was_read.clear()
            time.sleep(SETTLING)
            if self._gestures.are_keys_up:  # Else the next dictation has just begun.
                break
            self._clipboard.restore()
            if not self._wait_for_keys():
                return
        is_hidden = HIDES_READS and was_read.is_set()
        was_read.clear()
        try:
            self._keyboard.paste()
        except AsrError as error:
            raise AsrError(f"the text is on the clipboard; to have it pasted, {error}") from error
        if not (was_read.wait(SLOWEST_WINDOW) or is_hidden):
            raise AsrError("no window took the text, so it is left on the clipboard")
        for _ in range(MOST_REREADINGS):
            was_read.clear()
            if not was_read.wait(REREADING):
                break
        self._clipboard.restore()
