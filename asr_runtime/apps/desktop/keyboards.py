"""Watches for our key, and presses the keys that paste.

Those are Shift+Insert, or Command+V on a Mac. Unlike Ctrl+V, they mean the same in a terminal as
elsewhere, and on every layout.
"""

import logging
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Protocol

from asr_runtime.apps.desktop.gestures import Gestures
from asr_runtime.errors import AsrError, OptionError

IS_MAC = sys.platform == "darwin"
IS_X11 = sys.platform not in ("darwin", "win32")
MODIFIER = re.compile(r"(?:alt|cmd|ctrl|shift)(?:_[lr]|_gr)?")
OWN_KEY = re.compile(rf"{MODIFIER.pattern}|f\d+|menu|pause|scroll_lock")  # They type nothing.
SPELLINGS = {"control": "ctrl", "option": "alt", "altgr": "alt_gr"}
SPELLINGS |= dict.fromkeys(("command", "super", "win", "windows"), "cmd")
SIDES = {"left": "l", "right": "r", "l": "l", "r": "r"}
X11_ALT_GR = 0xFE03  # pynput has no name for it.
FAILING = 0.1  # Seconds within which a listener that macOS has refused has ended.
MAC_V = 9  # Its place, on a layout without Latin letters.
MAC_PERMISSION = (
    "allow your terminal under System Settings, Privacy & Security, in both Accessibility and "
    "Input Monitoring, and start it again"
)
# GNOME and KDE do not let wtype type. ydotool's numbers are Linux's for Shift and Insert.
WTYPE = ("wtype", "-M", "shift", "-k", "Insert", "-m", "shift")
YDOTOOL = ("ydotool", "key", "42:1", "110:1", "110:0", "42:0")

log = logging.getLogger("asr_runtime")


class Keyboard(Protocol):
    def watch(self, gestures: Gestures) -> bool:
        """False where keys cannot be seen."""

    def is_connected(self) -> bool:
        """A dictation that outlived its desktop would keep the next one from starting."""

    def paste(self) -> None: ...


def key_name(typed: str) -> str:
    """pynput's name for "right ctrl", "Control_R" and the like."""
    words = [SPELLINGS.get(word, word) for word in re.findall(r"[^\s_-]+", typed.lower())]
    sides = [SIDES[word] for word in words if word in SIDES]
    name = "_".join([*(word for word in words if word not in SIDES), *sides])
    if not OWN_KEY.fullmatch(name):
        raise OptionError(
            f"--key takes one key that types nothing, such as right-ctrl, right-alt, right-cmd, "
            f"f9 or pause, and not {typed!r:.40}"
        )
    return name


class GlobalKeyboard:
    """On Windows, macOS and X11."""

    def __init__(self, name: str) -> None:
        try:
            from pynput import keyboard, mouse
        except ImportError as error:  # It connects to the display at once.
            raise AsrError(
                "there is no desktop to dictate into; run this in a terminal of your desktop, "
                "or use `transcribe --mic`"
            ) from error
        if name not in keyboard.Key.__members__:
            raise OptionError(f"this system has no key {name!r}; give --key another")
        self._keyboard: Any = keyboard
        self._mouse = mouse
        self._own = {keyboard.Key[name]}
        if MODIFIER.fullmatch(name) and "_" not in name:  # Windows names the left one.
            self._own.add(keyboard.Key[f"{name}_l"])
        if name == "alt_r":  # On many layouts.
            self._own.add(keyboard.Key.alt_gr)
        self._controller: Any = keyboard.Controller()
        self._is_allowed = True
        self._listener: Any = None
        self._echo: str | None = None  # A paste's modifier, until the listener has seen it.

    def watch(self, gestures: Gestures) -> bool:
        keys = self._keyboard.Listener(
            on_press=lambda key, injected: self._note(gestures, key, True, injected),
            on_release=lambda key, injected: self._note(gestures, key, False, injected),
        )
        clicks = self._mouse.Listener(
            on_click=lambda x, y, button, is_down: gestures.other() if is_down else None,
            on_scroll=lambda x, y, across, up: gestures.end_as_shortcut(),
        )
        for listener in (keys, clicks):
            listener.start()
            listener.wait()
        keys.join(FAILING)
        if not (is_allowed := keys.is_alive() and getattr(keys, "IS_TRUSTED", True)) and IS_MAC:
            log.warning("macOS lets this neither see its key nor paste; %s", MAC_PERMISSION)
        self._listener, self._is_allowed = keys, is_allowed
        return is_allowed

    def is_connected(self) -> bool:
        return IS_MAC or bool(self._listener.is_alive())

    def paste(self) -> None:
        if not self._is_allowed:
            raise AsrError(MAC_PERMISSION)
        if IS_MAC:
            place = getattr(self._controller, "_mapping", {}).get("v", MAC_V)
            modifier, key = self._keyboard.Key.cmd, self._keyboard.KeyCode.from_vk(place)
        else:
            modifier, key = self._keyboard.Key.shift, self._keyboard.Key.insert
        self._echo = modifier.name
        with self._controller.pressed(modifier):
            self._controller.tap(key)

    def _note(self, gestures: Gestures, key: Any, is_down: bool, is_injected: bool) -> None:
        name = "alt_gr" if getattr(key, "vk", 0) == X11_ALT_GR else getattr(key, "name", "")
        is_our_paste = is_injected if IS_MAC else name == "insert"
        if is_injected and IS_X11:
            return  # This is pynput's own word of our keys. X11 reports them again, as anyone's.
        if is_down and name == self._echo and (is_injected or IS_X11):
            self._echo = None  # It would make a shortcut of a press that follows the paste closely.
        elif self._keyboard.Key.__members__.get(name) in self._own:
            gestures.own_key(is_down)
        elif MODIFIER.fullmatch(name):
            gestures.modifier(name, is_down)
        elif is_down and name == "esc":
            gestures.escape()
        elif is_down and not is_our_paste:
            gestures.other()
        elif not is_down and name in ("", "caps_lock") and not getattr(key, "char", None):
            gestures.release_modifiers()  # X11 can release one under another name than it pressed.


class WaylandKeyboard:
    def watch(self, gestures: Gestures) -> bool:
        if not (shutil.which("wtype") or shutil.which("ydotool")):
            log.warning("install wtype or ydotool, or you will have to paste each text yourself")
        return False

    def is_connected(self) -> bool:
        return Path(os.environ.get("XDG_RUNTIME_DIR", ""), os.environ["WAYLAND_DISPLAY"]).exists()

    def paste(self) -> None:
        if not _run(*WTYPE).returncode:
            return
        # Before version 1, ydotool would type those numbers as digits.
        takes_numbers = b"keycode" in _run("ydotool", "key", "--help").stdout.lower()
        if not takes_numbers or _run(*YDOTOOL).returncode:
            raise AsrError("install wtype, or on GNOME and KDE ydotool 1 with ydotoold running")


def _run(*command: str) -> subprocess.CompletedProcess[bytes]:
    """A program that is missing, or hangs, has failed."""
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return subprocess.CompletedProcess(command, 1, b"")
