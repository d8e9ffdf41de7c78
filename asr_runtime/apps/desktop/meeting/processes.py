"""Runs a function in a process that Ctrl-C does not reach, and that ends with its parent."""

import logging
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from asr_runtime.apps.desktop.meeting.messages import Exited, Logged, Message
from asr_runtime.errors import AsrError, containing_faults

MOST_OFFERED = 100  # Messages that wait for a busy parent.


class Child:
    def __init__(self, job: Callable[["Parent"], None], deliver: Callable[[Message], None]) -> None:
        """Its messages are delivered on a thread of their own."""
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,  # A signal handler may close the pipe.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin
        with suppress(OSError):  # Its end is reported.
            self._requests.write(pickle.dumps(job))
        threading.Thread(target=self._read, args=[deliver], daemon=True).start()

    def stop(self) -> None:
        with suppress(OSError):
            self._requests.close()

    def kill(self) -> None:
        self._process.kill()

    def _read(self, deliver: Callable[[Message], None]) -> None:
        assert self._process.stdout
        last = Exited(AsrError("its process has ended unexpectedly"))
        with self._process, suppress(EOFError, pickle.UnpicklingError):
            with open(self._process.stdout.fileno(), "rb", closefd=False) as messages:
                while not isinstance(message := pickle.load(messages), Exited):
                    deliver(message)
            last = message
        deliver(last)


class Parent(logging.Handler):
    """As the child sees it. Sending never waits for it."""

    def __init__(self, requests: IO[bytes], pipe: IO[bytes]) -> None:
        super().__init__()
        self.wants_end = threading.Event()
        self._waiting: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._sender = threading.Thread(target=self._send_all, args=[pipe])
        self._sender.start()
        threading.Thread(target=self._wait_for_end, args=[requests], daemon=True).start()

    def send(self, message: Message) -> None:
        self._waiting.put(message)

    def offer(self, message: Message) -> None:
        """It is dropped if the parent has fallen behind."""
        if self._waiting.qsize() < MOST_OFFERED:
            self.send(message)

    def is_alive(self) -> bool:
        """Only a message that cannot be sent shows its end, so this knows a call later."""
        self.offer(Logged(logging.DEBUG, "waiting"))
        return self._sender.is_alive()

    def emit(self, record: logging.LogRecord) -> None:
        self.send(Logged(record.levelno, record.getMessage()))

    def leave(self, error: AsrError | None) -> None:
        self.send(Exited(error))
        self._sender.join()
        os._exit(0)  # Sound libraries can hang while they shut down.

    def _send_all(self, pipe: IO[bytes]) -> None:
        message = None
        with suppress(OSError):
            while not isinstance(message, Exited):
                pickle.dump(message := self._waiting.get(), pipe)
                pipe.flush()

    def _wait_for_end(self, requests: IO[bytes]) -> None:
        requests.read()
        self.wants_end.set()


def _main() -> None:
    requests, pipe = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)  # What a library prints must not get among the messages.
    os.dup2(2, 0)  # On Windows, a library can hang as it loads while standard input is being read.
    job = pickle.load(requests)
    parent, log = Parent(requests, pipe), logging.getLogger("asr_runtime")
    log.setLevel(logging.INFO)
    log.addHandler(parent)
    signal.signal(signal.SIGTERM, lambda *_: parent.wants_end.set())
    try:
        with containing_faults():
            job(parent)
    except AsrError as error:
        parent.leave(error)
    parent.leave(None)


if __name__ == "__main__":
    _main()
