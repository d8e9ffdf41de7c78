"""What every command does alike: UTF-8, one-line errors and the exit status."""

import argparse
import errno
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, TextIO

from asr_runtime.apps.cli.environment import flags_from_environment
from asr_runtime.errors import AsrError, OptionError, reason
from asr_runtime.transcript.writers.text import one_line

FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


class Parser(argparse.ArgumentParser):
    reads_environment = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        variables = flags_from_environment(self._actions, args) if self.reads_environment else ()
        for name, flags in variables:
            try:
                super().parse_known_args(flags)
            except OptionError as error:
                raise OptionError(f"{name}: {error}") from None
            args = [*flags, *args]
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message}; see `{self.prog} --help`")


class MessageStream:
    """Standard error, for what is not worth failing over if its terminal has closed."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> None:
        try:
            print(text, end="", file=self._stream, flush=True)
        except OSError:
            with suppress(OSError):
                _discard(self._stream)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def say(message: str) -> None:
    MessageStream(sys.stderr).write(one_line(message) + "\n")


def write_output(text: str, *, is_only_output: bool) -> None:
    try:
        print(text, end="", flush=True)
    except OSError as error:
        is_closed_terminal = error.errno == errno.EIO
        if is_only_output or not (is_closed_terminal or _is_closed_pipe(error)):
            raise
        discard_output()  # The files are still wanted.


def _is_closed_pipe(error: OSError) -> bool:
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return on_windows or isinstance(error, BrokenPipeError)


class _Terminated(KeyboardInterrupt):
    """So that SIGTERM and SIGHUP keep what was done, as Ctrl-C does."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


def _interrupt_on_signals() -> None:
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

    def interrupt(number: int, frame: object) -> None:
        for each in numbers:  # A closing terminal sends two, and the second must not stop the save.
            signal.signal(each, signal.SIG_IGN)
        raise _Terminated(number)

    for number in numbers if threading.current_thread() is threading.main_thread() else ():
        if signal.getsignal(number) is signal.SIG_DFL:  # Not under nohup.
            signal.signal(number, interrupt)


def _quieten_hub() -> None:
    """Its retries would bury our one line, but a long wait must not look like a hang."""
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if os.environ["HF_HUB_VERBOSITY"] == "error":
        retries = logging.getLogger("huggingface_hub.utils._http")
        retries.setLevel(logging.WARNING)
        retries.addFilter(_report_rate_limit)


def _report_rate_limit(record: logging.LogRecord) -> bool:
    if record.getMessage().startswith("HTTP Error 429"):
        say("warning: the hub is limiting your requests, so this waits; HF_TOKEN gets you more")
    return False


class _Messages(logging.Handler):
    """Looks up standard error each time, since a live display redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def run_command(command: Callable[[], int]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("asr_runtime")
    log.setLevel(logging.INFO)
    log.addHandler(_Messages())
    _quieten_hub()
    _interrupt_on_signals()
    try:
        status = command()
        sys.stdout.flush()
    except KeyboardInterrupt as stop:
        with suppress(OSError):
            sys.stdout.flush()
        # An orderly exit would wait for the graph that is running.
        os._exit(stop.status if isinstance(stop, _Terminated) else INTERRUPTED)
    except AsrError as error:
        say(f"error: {error}")
        return WRONG_CALL if isinstance(error, OptionError) else FAILED
    except OSError as error:
        discard_output()
        if _is_closed_pipe(error):  # The reader, such as `head`, has all it wants.
            return 0
        say(f"error: cannot write {error.filename or 'the output'}: {reason(error)}")
        return FAILED
    return status


def discard_output() -> None:
    _discard(sys.stdout)


def _discard(stream: TextIO) -> None:
    """Python flushes it on exit, and would report the same failure again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
