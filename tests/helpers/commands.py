"""Runs the project's commands as a user would."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

SMALL_MODEL = "whisper-base"
# On Windows, only a virtual environment has the commands beside Python itself.
PROGRAMS = os.pathsep.join([sysconfig.get_path("scripts"), str(Path(sys.executable).parent)])
CTRL_C = """if True:
    import ctypes, signal, sys
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    (windows := ctypes.windll.kernel32).FreeConsole()
    assert windows.AttachConsole(int(sys.argv[1]))
    assert windows.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0)"""
NOTICES = ("Preparing ", "Downloading ", "Prepared ")


def program(name):
    """The command line that starts it. `fake-transcribe` is `transcribe` with the fake model."""
    if name.startswith("fake-"):
        return [sys.executable, str(Path(__file__).with_name("with_fake.py")), name[len("fake-") :]]
    return [str(shutil.which(name, path=PROGRAMS))]


def command_line(name, *arguments):
    """With a small model where none is named, since the default's downloads are large."""
    typed = [*map(str, arguments)]
    takes_model = name == "transcribe" or (
        name == "asr-runtime" and typed[:1] in (["serve"], ["evaluate"], ["dictate"])
    )
    is_named = any(word.startswith(("-m", "--model")) for word in typed)
    return [*program(name), *typed, *(["-m", SMALL_MODEL] if takes_model and not is_named else [])]


def run(*command, env=None, input=b"", **settings):
    done = subprocess.run(
        command_line(*command),
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        input=input,
        capture_output=True,
        timeout=300,
        **settings,
    )
    done.stdout, done.stderr = (
        s.decode().replace("\r\n", "\n") for s in (done.stdout, done.stderr)
    )
    return done


def enable_signals():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Started(subprocess.Popen):
    def __exit__(self, failure, *details):
        if failure:  # It may never end by itself.
            self.kill()
        super().__exit__(failure, *details)


def start(*command, **settings):
    """In the background, with Ctrl-C enabled even where the test runner has it ignored."""
    return Started(
        command_line(*command),
        preexec_fn=enable_signals if os.name == "posix" else None,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # A console of its own.
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **settings},
    )


def send(process, name):
    """On Windows, SIGINT comes from the process's console, as it does when Ctrl-C is pressed."""
    if (os.name, name) == ("nt", "SIGINT"):
        subprocess.run([sys.executable, "-c", CTRL_C, str(process.pid)], check=True)
    else:
        process.send_signal(getattr(signal, name))


def read_until(process, wanted):
    shown = b""
    while wanted not in shown:
        shown += (more := process.stdout.read1())
        assert more, process.stderr.read()
    return shown


def assert_one_line(done, status, *phrases):
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith(NOTICES)]
    assert line.startswith("error: ")
    assert done.returncode == status
    for phrase in phrases:
        assert phrase in line


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
