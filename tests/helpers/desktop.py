"""Private desktops with real windows and key events, and `asr-runtime dictate` on them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from helpers.commands import start, wait_until
from helpers.needs import needed

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# Each key that arrives is written at once, and Enter would be a line feed.
TYPESCRIPT = 'stty -icanon; exec cat >"$0"'


class Lines(list):
    """A process's output so far, and when its latest line came."""

    def __init__(self, stream, parse=bytes.decode):
        self.at = 0.0

        def read():
            for line in stream:
                self.at = time.monotonic()
                self.append(parse(line))

        threading.Thread(target=read, daemon=True).start()

    def wait_for(self, phrase):
        wait_until(lambda: phrase in "".join(self), 30)


class Desktop(ExitStack):
    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.enter_context(patch.dict(os.environ, LANG="C.UTF-8", LC_ALL="C.UTF-8"))
        for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
            os.environ.pop(name, None)

    def launch(self, *command, **settings):
        process = subprocess.Popen(command, **QUIET | settings)
        self.callback(process.wait)
        self.callback(process.terminate)
        return process

    def text_field(self, **variables):
        """The texts that it has had."""
        program = Path(__file__).with_name("text_field.py")
        field = self.launch(sys.executable, program, stdout=-1, env=os.environ | variables)
        self.focus("field")
        return Lines(field.stdout, json.loads)

    def terminal(self):
        """What gives the text that has been typed into it."""
        (typed := self.folder / "typed").touch()
        self.launch(*self.TERMINAL, "sh", "-c", TYPESCRIPT, typed)
        self.focus("terminal")
        return lambda: typed.read_text("utf-8")


def require(*programs):
    needed(all(map(shutil.which, programs)), f"one of {', '.join(programs)} is not installed")


def output(*command):
    return subprocess.run(command, capture_output=True, timeout=30).stdout


class X11(Desktop):
    TERMINAL = ("xterm", "-title", "terminal", "-e")

    def __init__(self, layout="us"):
        require("Xvfb", "xdotool", "xclip", "xterm", "setxkbmap")
        super().__init__()
        server = self.launch("Xvfb", "-displayfd", "1", "-noreset", stdout=subprocess.PIPE)
        os.environ["DISPLAY"] = f":{int(server.stdout.readline())}"
        self.keys("key", "shift")  # The first key from xdotool resets the layout.
        subprocess.run(["setxkbmap", *layout.split()], check=True)

    def keys(self, *words):
        subprocess.run(["xdotool", *words], check=True, timeout=60)

    def focus(self, title):
        """xdotool gives up if any window closes during its search, as one of Chromium's does."""
        search = ["xdotool", "search", "--onlyvisible", "--name", title, "windowfocus", "--sync"]
        wait_until(lambda: not subprocess.call(search, timeout=60), 60)

    def copy(self, data, selection="clipboard"):
        subprocess.run(["xclip", "-selection", selection], input=data, check=True, **QUIET)

    def clipboard(self, selection="clipboard", kind="UTF8_STRING"):
        return output("xclip", "-o", "-selection", selection, "-t", kind)


class Wayland(Desktop):
    TERMINAL = ("foot", "--title", "terminal")

    def __init__(self):
        require("sway", "wtype", "wl-copy", "foot")
        super().__init__()
        (home := self.folder / "sway").mkdir()
        (home / "config").write_text("xwayland disable")
        user = None if os.geteuid() else "nobody"  # It refuses to run as root.
        if user:
            self.folder.chmod(0o755)
            shutil.chown(home, user)
        variables = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman", "PATH": os.defpath}
        variables |= {"WLR_LIBINPUT_NO_DEVICES": "1", "XDG_RUNTIME_DIR": str(home)}
        command = (shutil.which("sway"), "--unsupported-gpu", "-c", home / "config")
        self.launch(*command, env=variables, user=user, group=user and "nogroup")
        wait_until(lambda: [*home.glob("wayland-?")] and [*home.glob("sway-ipc*")], 30)
        os.environ["WAYLAND_DISPLAY"] = str(next(home.glob("wayland-?")))
        os.environ["SWAYSOCK"] = str(next(home.glob("sway-ipc*")))
        self.launch(
            shutil.which("wtype"), "-s", "600000"
        )  # Windows get no keys without a keyboard.

    def focus(self, title):
        wait_until(lambda: not subprocess.call(["swaymsg", f"[title={title}] focus"], **QUIET), 60)

    def copy(self, data, selection="clipboard", kind="text/plain"):
        flags = ["--primary"] * (selection == "primary")
        subprocess.run(["wl-copy", *flags, "--type", kind], input=data, check=True, **QUIET)

    def clipboard(self, selection="clipboard", kind="text/plain"):
        return output("wl-paste", "-n", *["--primary"] * (selection == "primary"), "--type", kind)


@contextmanager
def dictating(*flags, **settings):
    """The process, once it is ready. Its `messages` are its standard error."""
    with start("asr-runtime", "dictate", *flags, **settings) as process:
        process.messages = Lines(process.stderr)
        try:
            wait_until(lambda: "Ready" in "".join(process.messages) or process.poll(), 300)
            assert process.poll() is None, process.messages
            time.sleep(2)  # An idle null sink has played that far ahead.
            yield process
        finally:
            print(*process.messages)  # Shown if it fails.
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
