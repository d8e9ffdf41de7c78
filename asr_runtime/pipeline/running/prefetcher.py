"""Reads inputs on a thread, a bounded way ahead of the results."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import TypeAlias

from asr_runtime.pipeline.running.messages import Began, Ended, Message, Speech

Messages: TypeAlias = Generator[Message, None, None]

CLOSING_SECONDS = 0.2
POLL_SECONDS = 0.05  # The longest that Ctrl-C or a cancellation goes unnoticed.


class Prefetcher:
    """The caller's iterator is only ever advanced on the caller's thread.

    That thread does little but wait here. So Ctrl-C takes effect at once, and never inside an
    audio decoder's callback, where it would pass for the end of the file.
    """

    def __init__(self, inputs: Generator[Messages, None, None], lookahead: int) -> None:
        """`lookahead` is how many spans, or inputs, may wait for the caller."""
        self._inputs: Iterator[Messages] | None = inputs
        self._lookahead = lookahead
        self._messages: deque[Message] = deque()
        self._changed = threading.Event()
        self._current: Messages | None = None
        self._skipped: Messages | None = None
        self._failure: Exception | None = None
        self._is_reading = self._is_closed = False
        self._thread: threading.Thread | None = None
        self._closing = threading.Lock()

    @property
    def waiting(self) -> list[Message]:
        return list(self._messages.copy())

    def take(self, check: Callable[[], None]) -> Message | None:
        """The next message, or None after the last. `check` raises to stop the wait."""
        while self._is_reading or self._messages or self._inputs or self._failure:
            check()
            if message := self._poll():
                return message
            self._changed.wait(POLL_SECONDS)
        return None

    def skip_input(self) -> None:
        """Reads no more of the input whose messages are being taken. Its `Ended` still comes."""
        current = self._current
        if not any(isinstance(message, Ended) for message in self.waiting):
            self._skipped = current

    def close(self) -> None:
        self._is_closed = True
        # The caller may want its file back. Only a silent pipe takes as long as this.
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join(CLOSING_SECONDS)
        self._release()

    def _poll(self) -> Message | None:
        """A failure is raised after all that came before it."""
        self._changed.clear()
        is_ready = self._messages and _is_ready(self._messages[0])
        message = self._messages.popleft() if is_ready else None
        if self._failure and not (message or self._messages):
            raise self._failure
        # The next input may be slow to come, and a finished result must not wait for it.
        if not self._is_reading and self._has_room() and (self._current or not message):
            self._read_on()
        return message

    def _has_room(self) -> bool:
        kinds = [type(message) for message in self.waiting]
        return (
            max(kinds.count(Speech), kinds.count(Ended)) < self._lookahead and not self._is_closed
        )

    def _read_on(self) -> None:
        if self._inputs and not self._current:
            try:
                self._current = next(self._inputs)
                self._messages.append(Began())
            except StopIteration:
                self._inputs = None
            except Exception as error:
                self._inputs, self._failure = None, error
            self._changed.set()
        if self._current:
            self._is_reading = True
            self._thread = threading.Thread(target=self._work, name="asr-runtime-reading")
            self._thread.start()

    def _work(self) -> None:
        try:
            while (current := self._current) and self._has_room():
                message = Ended(0.0) if current is self._skipped else next(current)
                match message:
                    case Speech(results=results):
                        results.add_done_callback(lambda _: self._changed.set())
                    case Ended():
                        current.close()
                        self._current = None
                self._messages.append(message)
                self._changed.set()
        except Exception as error:
            self._inputs, self._current, self._failure = None, None, error
        finally:
            self._is_reading = False
            self._release()
            self._changed.set()

    def _release(self) -> None:
        """The input is closed by whichever comes last: the caller, or the reading thread."""
        with self._closing:
            if self._is_closed and not self._is_reading and self._current:
                self._current.close()


def _is_ready(message: Message) -> bool:
    return not isinstance(message, Speech) or message.results.done()
