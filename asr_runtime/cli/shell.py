"""What every command does alike: UTF-8, one-line errors and the exit status."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from asr_runtime.cli.environment import flags_from_environment
from asr_runtime.errors import AsrError, OptionError, reason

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


def say(message: str) -> None:
    with suppress(OSError):
        print(message, file=sys.stderr, flush=True)


def write_output(text: str, *, is_only_output: bool) -> None:
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        if is_only_output:
            raise
        discard_output()  # The files are still wanted.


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
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # Its retries would bury our one line.
    try:
        status = command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(INTERRUPTED)  # An orderly exit would wait for the graph that is running.
    except BrokenPipeError:  # The reader, such as `head`, has all it wants.
        discard_output()
        return 0
    except AsrError as error:
        say(f"error: {error}")
        return WRONG_CALL if isinstance(error, OptionError) else FAILED
    except OSError as error:
        say(f"error: cannot write {error.filename or 'the output'}: {reason(error)}")
        discard_output()
        return FAILED
    return status


def discard_output() -> None:
    """Python flushes standard output on exit, and would report the same failure again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
