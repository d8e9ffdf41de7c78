"""The recorder's process as a capture, which skips the sound that is not taken in time."""

import logging
import queue
import threading
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np

from asr_runtime.apps.desktop.meeting.messages import Exited, Logged, Message, Opened, Recorded
from asr_runtime.apps.desktop.meeting.processes import Child
from asr_runtime.apps.desktop.meeting.recorder import Devices, record
from asr_runtime.errors import AsrError
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

LONGEST_BACKLOG = 10 * SAMPLE_RATE

log = logging.getLogger("asr_runtime")


class LiveRecording:
    sample_rate: float = SAMPLE_RATE
    muted = False

    def __init__(self, path: Path, devices: Devices) -> None:
        """It returns once the sound is being written."""
        self.path, self.name = path, ""
        self.level = self.lost_seconds = 0.0
        self.is_complete = threading.Event()
        self.error: AsrError | None = None  # What ended it, or cost it sound.
        self._blocks: deque[Floats] = deque()
        self._is_followed = True
        self._changed = threading.Condition()
        self._opened: queue.SimpleQueue[AsrError | None] = queue.SimpleQueue()
        self._child = Child(partial(record, path, devices), self._receive)
        if error := self._opened.get():
            raise error

    def take(self, wait: float) -> list[Floats] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._blocks or self.is_complete.is_set(), wait)
            blocks, self._blocks = [*self._blocks], deque()
            return None if not blocks and self.is_complete.is_set() else blocks

    def close(self) -> None:
        """Ends only the captions."""
        self._is_followed = False

    def stop(self) -> None:
        """From any thread or a signal handler. The file is complete soon after."""
        self._child.stop()

    def _receive(self, message: Message) -> None:
        if isinstance(message, Logged):
            log.log(message.level, message.text)
        with self._changed:
            match message:
                case Opened(name):
                    self.name = name
                    self._opened.put(None)
                case Recorded(samples) if self._is_followed:
                    self._keep(samples)
                case Exited(error):
                    self.error = error
                    self._opened.put(error)
                    self.is_complete.set()
            self._changed.notify_all()

    def _keep(self, samples: Floats) -> None:
        self.level = float(np.abs(samples).max())
        self._blocks.append(samples)
        while len(self._blocks) > 1 and sum(map(len, self._blocks)) > LONGEST_BACKLOG:
            if not self.lost_seconds:
                log.warning("the captions are behind, and skip speech; the transcript will have it")
            self.lost_seconds += len(self._blocks.popleft()) / SAMPLE_RATE
