"""Joins a source that delivers audio on its own thread to a stream."""

import threading
from collections import deque
from typing import Protocol, Self

import numpy as np

from asr_runtime.errors import AsrError
from asr_runtime.pipeline.live.stream import Event, Stream
from asr_runtime.support.tensors import Floats

WAIT_SECONDS = 0.1  # The longest that `stop` goes unnoticed.


class Capture(Protocol):
    name: str
    sample_rate: float
    muted: bool  # While set, it delivers silence.
    level: float  # The latest peak, from 0 to 1.
    lost_seconds: float

    def take(self, wait: float) -> list[Floats] | None:
        """All that has arrived, as blocks [time, channels], or None once there will be no more."""

    def close(self) -> None:
        """Stop capturing. What has already arrived can still be taken."""


class Listener:
    """Iterate over it, with `for` or `async for`, to get Partials and Segments.

    Each step takes all the audio that is waiting, so a slow machine skips partials, never audio.
    """

    def __init__(self, capture: Capture, stream: Stream) -> None:
        self._capture = capture
        self._stream = stream
        self._events: deque[Event | AsrError] = deque()
        self._working = threading.Lock()
        self._stopping = self._ended = self._newly_muted = False

    @property
    def name(self) -> str:
        """The input device's."""
        return self._capture.name

    @property
    def level(self) -> float:
        """The latest peak, from 0 to 1, for a meter."""
        return self._capture.level

    @property
    def seconds(self) -> float:
        """How much audio has been heard."""
        return self._stream.seconds

    @property
    def lost_seconds(self) -> float:
        """Audio that never reached the recogniser, because the machine could not keep up."""
        return self._capture.lost_seconds

    def stop(self) -> None:
        """From any thread or a signal handler. Iteration ends after the last words."""
        self._stopping = True

    def mute(self) -> None:
        """End the utterance, and hear silence until `unmute`. Times keep running."""
        self._capture.muted = self._newly_muted = True

    def unmute(self) -> None:
        self._capture.muted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.stop()
        self._capture.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *details: object) -> None:
        self.__exit__()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        while not self._events and not self._ended:
            self._work()
        return self._next_event(StopIteration)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        import asyncio

        # Events wait in a queue, so a task that is cancelled here loses none.
        while not self._events and not self._ended:
            await asyncio.to_thread(self._work)
        return self._next_event(StopAsyncIteration)

    def _next_event(self, end: type[Exception]) -> Event:
        if not self._events:
            raise end
        if isinstance(event := self._events.popleft(), AsrError):
            raise event
        return event

    def _work(self) -> None:
        with self._working:
            if self._ended:
                return
            if self._stopping:
                self._capture.close()
            was_muted, self._newly_muted = self._newly_muted, False
            failure, blocks = [], None
            try:
                blocks = self._capture.take(WAIT_SECONDS)
            except AsrError as error:
                failure = [error]
            if blocks:
                self._events += self._stream.feed(np.concatenate(blocks))
            if blocks is None or was_muted:
                self._events += [*self._stream.finish(), *failure]
            if blocks is None:
                self._capture.close()
                self._stream.close()
                self._ended = True
