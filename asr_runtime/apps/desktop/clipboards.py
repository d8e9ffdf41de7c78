"""Lends the clipboard to a text, notices when a program reads it, and puts back what was there.

On Linux the selection is lent too, since that is what Shift+Insert pastes in most terminals.
"""

import json
import os
import queue
import re
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from typing import NamedTuple, Protocol

from asr_runtime.errors import AsrError

PATIENCE = 30.0  # Seconds, for the program that has the clipboard to hand it over.
QT_LIBRARIES = (
    "libegl1 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0"
)
TEXT = "text/plain;charset=utf-8"
# wl-copy offers one type, and any kind of text as plain text too.
BEST_TYPES = ("text/uri-list", TEXT, "text/plain", "image/png")
SECRET = "x-kde-passwordManagerHint"


class Clipboard(Protocol):
    was_read: threading.Event

    def offer(self, text: str) -> None:
        """What it replaces is saved, unless that is an earlier offer."""

    def restore(self) -> None:
        """Unless something else has been copied since."""

    def close(self) -> None: ...


class QtClipboard:
    """On Windows, macOS and X11, through the process in `clipboard_owner.py`."""

    def __init__(self) -> None:
        self.was_read = threading.Event()
        self._start()

    def offer(self, text: str) -> None:
        if self._owner.poll() is not None:
            self._start()
        self._ask(text)

    def restore(self) -> None:
        self._ask(None)

    def close(self) -> None:
        with suppress(OSError):
            self._requests.close()

    def _start(self) -> None:
        self._owner = subprocess.Popen(
            [sys.executable, "-P", "-m", "asr_runtime.apps.desktop.clipboard_owner"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # So that Ctrl-C does not reach it before it has put the clipboard back.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self._owner.stdin
        self._requests = self._owner.stdin
        self._replies: queue.SimpleQueue[str] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=[self._owner.stdout], daemon=True).start()
        if problem := self._replies.get():
            advice = f"; on Debian or Ubuntu, run: apt install {QT_LIBRARIES}"
            raise AsrError(
                f"cannot use the clipboard ({problem}){advice * (sys.platform == 'linux')}"
            )

    def _ask(self, request: str | None) -> None:
        try:
            self._requests.write(json.dumps(request).encode() + b"\n")
            self._requests.flush()
            problem = self._replies.get(timeout=PATIENCE)
        except (OSError, ValueError, queue.Empty):
            problem = "it does not answer"
        if problem:
            self._owner.kill()
            self._owner.wait()
            raise AsrError(f"cannot use the clipboard ({problem})")

    def _read(self, lines: list[bytes]) -> None:
        replies, complaint = self._replies, "its process ended"
        for line in (line.decode(errors="replace").strip() for line in lines):
            if line == "read":
                self.was_read.set()
            elif line in ("done", "refused"):
                replies.put("another program holds it" * (line == "refused"))
            elif re.search("Error|qt.qpa", line):
                complaint = line
        replies.put(complaint)


class Content(NamedTuple):
    type: str
    data: bytes


class WaylandClipboard:
    """Only a window with the focus may use it, and wl-clipboard knows each desktop's way round."""

    SELECTIONS: tuple[tuple[str, ...], ...] = ((), ("--primary",))

    def __init__(self) -> None:
        if not (shutil.which("wl-copy") and shutil.which("wl-paste")):
            raise AsrError("on Wayland, dictation needs wl-clipboard; install that package")
        self.was_read = threading.Event()
        self._saved: dict[tuple[str, ...], Content | None] = {}
        self._offers: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}

    def offer(self, text: str) -> None:
        for selection in self.SELECTIONS:
            if not self._is_lent(selection):
                self._saved[selection] = _content(selection)
            self._offers[selection] = self._serve(selection, text)
        if not self._is_lent(()):
            raise AsrError("cannot use the clipboard; see whether `wl-copy text` works")

    def restore(self) -> None:
        for selection in filter(self._is_lent, self.SELECTIONS):
            saved = self._saved.pop(selection)
            flags = ("--type", saved.type) if saved else ("--clear",)
            _copy(*selection, *flags, data=saved.data if saved else b"").wait()
        self._offers.clear()

    def close(self) -> None:
        """wl-copy goes on by itself."""

    def _is_lent(self, selection: tuple[str, ...]) -> bool:
        """wl-copy ends when something else is copied."""
        return selection in self._offers and self._offers[selection].poll() is None

    def _serve(self, selection: tuple[str, ...], text: str) -> subprocess.Popen[bytes]:
        """libwayland's trace is all that shows when it has the selection, and when it is read."""
        flags = (*selection, "--foreground", "--type", TEXT)
        process, is_set = _copy(*flags, data=text.encode(), traces=True), threading.Event()

        def follow() -> None:
            has_asked = False  # A request is traced before it is sent, so only the reply counts.
            for line in process.stderr or ():
                if b".send(" in line:
                    self.was_read.set()
                elif b"_selection(" in line and b".set_" in line:
                    has_asked = True
                elif has_asked and b".done(" in line:
                    is_set.set()
            process.wait()
            is_set.set()

        threading.Thread(target=follow, daemon=True).start()
        is_set.wait(PATIENCE)
        return process


def _copy(*flags: str, data: bytes, traces: bool = False) -> subprocess.Popen[bytes]:
    # It buffers in a temporary file, and the runtime folder is in memory.
    settings = {"TMPDIR": os.environ.get("XDG_RUNTIME_DIR", ""), "WAYLAND_DEBUG": "1" * traces}
    process = subprocess.Popen(
        ["wl-copy", *flags],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE if traces else subprocess.DEVNULL,
        env={**os.environ, **settings},
        start_new_session=True,
        restore_signals=False,  # Or its trace would kill it once we have gone.
    )
    assert process.stdin
    with suppress(OSError), process.stdin:
        process.stdin.write(data)
    return process


def _content(selection: tuple[str, ...]) -> Content | None:
    """None for a password too, which without its mark would go into the clipboard's history."""

    def paste(*flags: str) -> bytes:
        command = ["wl-paste", *selection, *flags]
        return subprocess.run(command, capture_output=True, timeout=PATIENCE).stdout

    with suppress(subprocess.TimeoutExpired):
        types = paste("--list-types").decode(errors="replace").splitlines()
        if types and SECRET not in types:
            best = next((each for each in BEST_TYPES if each in types), types[0])
            return Content(best, paste("--no-newline", "--type", best))
    return None
