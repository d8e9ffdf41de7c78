"""Lets `asr-runtime dictate toggle` and its like reach the dictation that is running.

Its address and a secret key lie in a folder that only the same user can read.
"""

import json
import secrets
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from pathlib import Path

import platformdirs

from asr_runtime.errors import AsrError

LONGEST_REQUEST = 100  # Bytes.
PATIENCE = 5.0  # Seconds.
BROKEN = (OSError, EOFError, ValueError, AuthenticationError)

Answer = Callable[[str, float], str]  # From an action and when it was asked for.


def _folder() -> Path:
    with warnings.catch_warnings(action="ignore"):  # That it makes do without XDG_RUNTIME_DIR.
        return platformdirs.user_runtime_path("asr-runtime", appauthor=False, ensure_exists=True)


class Remote:
    """Made before the models load, so that a second dictation is refused at once."""

    def __init__(self) -> None:
        from filelock import FileLock, Timeout

        self._contact = _folder() / "dictate.json"
        self._lock = FileLock(self._contact.with_suffix(".lock"), thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise AsrError("`asr-runtime dictate` is running already; stop that one") from None
        self._listener: Listener | None = None

    def serve(self, answer: Answer) -> None:
        key = secrets.token_hex()
        self._listener = Listener(authkey=key.encode(), backlog=8)
        self._contact.unlink(missing_ok=True)
        self._contact.touch(0o600)
        self._contact.write_text(json.dumps([self._listener.address, key]), "utf-8")
        threading.Thread(target=self._run, args=[self._listener, answer], daemon=True).start()

    def close(self) -> None:
        self._contact.unlink(missing_ok=True)
        if listener := self._listener:
            self._listener = None
            listener.close()
        self._lock.release()

    def _run(self, listener: Listener, answer: Answer) -> None:
        while self._listener:
            with suppress(*BROKEN), listener.accept() as caller:
                if caller.poll(PATIENCE):
                    action, age = json.loads(caller.recv_bytes(LONGEST_REQUEST))
                    caller.send_bytes(answer(action, time.monotonic() - age).encode())


def ask(action: str) -> str:
    age = time.process_time()  # Since the shortcut was pressed, as Python has only been starting.
    try:
        address, key = json.loads((_folder() / "dictate.json").read_text("utf-8"))
        with Client(address, authkey=key.encode()) as running:
            running.send_bytes(json.dumps([action, age]).encode())
            return running.recv_bytes().decode()
    except BROKEN:
        raise AsrError("no dictation is ready; start `asr-runtime dictate` first") from None
