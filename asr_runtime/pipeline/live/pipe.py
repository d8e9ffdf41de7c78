"""Captures raw 16-bit mono PCM from a pipe."""

import os
import queue
import threading
from contextlib import suppress

import numpy as np

from asr_runtime.audio.reading.blocks import BlockReader
from asr_runtime.errors import AsrError, reason
from asr_runtime.support.tensors import Floats

READ_BYTES = 16_384
MOST_READS = 4  # Past this the writer is left to wait, so nothing is ever lost.


class Pipe:
    """Reads on a thread, so that stopping never waits for a silent writer."""

    name = "standard input"
    muted = False
    level = lost_seconds = 0.0

    def __init__(self, descriptor: int, sample_rate: float) -> None:
        self.sample_rate = sample_rate
        self._blocks = BlockReader()
        self._queue: queue.Queue[bytes] = queue.Queue(MOST_READS)
        self._failure: OSError | None = None
        self._closed = False
        threading.Thread(target=self._read, args=[descriptor], daemon=True).start()

    def take(self, wait: float) -> list[Floats] | None:
        was_closed, data = self._closed, b""
        with suppress(queue.Empty):
            while len(data) < MOST_READS * READ_BYTES:
                data += self._queue.get(not data and not was_closed, wait)
        if not data and self._failure:
            raise AsrError(f"cannot read {self.name}: {reason(self._failure)}")
        if not data:
            return None if was_closed else []
        samples = self._blocks.read(data)
        self.level = float(np.abs(samples).max(initial=0))
        return [samples]

    def close(self) -> None:
        self._closed = True

    def _read(self, descriptor: int) -> None:
        try:
            while not self._closed and (data := os.read(descriptor, READ_BYTES)):
                self._queue.put(data)
        except OSError as error:
            self._failure = error
        self.close()
