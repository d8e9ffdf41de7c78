"""Captures from an input device, at its own rate and channel count."""

import logging
import queue
import threading
import time
from contextlib import suppress
from typing import Any

import numpy as np

from asr_runtime.errors import AsrError, reason
from asr_runtime.pipeline.live.devices import Device, portaudio
from asr_runtime.support.tensors import Floats

# In seconds.
BLOCK_LENGTH = 0.032
LONGEST_BACKLOG = 120.0
LONGEST_STALL = 3.0
LONGEST_ZEROS = 4.0

log = logging.getLogger("asr_runtime")


class Microphone:
    def __init__(
        self, device: Device, block_length: float = BLOCK_LENGTH, *, warns: bool = True
    ) -> None:
        """With a `block_length` of 0, blocks come as the device delivers them."""
        self.name = device.name
        self.sample_rate = device.sample_rate
        self.muted = False
        self.level = self.lost_seconds = 0.0
        self._channels = device.channels
        # Blocks, each with the number of frames that were lost just before it.
        self._queue: queue.SimpleQueue[tuple[int, Floats]] = queue.SimpleQueue()
        self._dropped = 0
        self._warns = warns
        self._zeros = 0.0 if warns else None  # Seconds of them since the start, until any sound.
        self._last_arrival = time.monotonic()
        self._closing = threading.Lock()
        self._closed = False
        library = portaudio()
        self._failure = library.PortAudioError
        try:
            self._input = library.InputStream(
                device=device.number,
                samplerate=device.sample_rate,
                channels=device.channels,
                dtype="float32",
                blocksize=round(block_length * device.sample_rate),
                latency="high",
                callback=self._arrived,
            )
            self._input.start()
        except library.PortAudioError as error:
            raise AsrError(
                f"cannot open the input '{device.name}' ({reason(error)}); close other programs "
                "that use it, or choose another from `transcribe --list-devices`"
            ) from error

    def take(self, wait: float) -> list[Floats] | None:
        blocks: list[Floats] = []
        lost = 0
        with suppress(queue.Empty):
            while True:
                missing, block = self._queue.get(not blocks and not self._closed, wait)
                if missing:  # Silence in its place keeps later times right.
                    blocks.append(np.zeros((missing, self._channels), np.float32))
                blocks.append(block)
                lost += missing
        self.lost_seconds += lost / self.sample_rate
        if lost and self._warns:
            log.warning(
                "about %.2f s of audio were lost; try a smaller model", lost / self.sample_rate
            )
        if blocks:
            self._watch_for_zeros(blocks)
        elif self._closed:
            return None
        elif time.monotonic() - self._last_arrival > LONGEST_STALL:
            raise AsrError(f"the input '{self.name}' has stopped; plug it back in and start again")
        return blocks

    def close(self) -> None:
        with self._closing, suppress(self._failure):
            if not self._closed:
                self._closed = True
                self._input.close()

    def _arrived(self, samples: Floats, frames: int, times: object, status: Any) -> None:
        """PortAudio's callback. It only queues."""
        self._last_arrival = time.monotonic()
        self.level = 0.0 if self.muted else float(np.abs(samples).max(initial=0))
        if status.input_overflow:  # PortAudio does not say how much; it is at least one block.
            self._dropped += frames
        if self._queue.qsize() * BLOCK_LENGTH >= LONGEST_BACKLOG:
            self._dropped += frames
            return
        self._queue.put((self._dropped, np.zeros_like(samples) if self.muted else samples.copy()))
        self._dropped = 0

    def _watch_for_zeros(self, blocks: list[Floats]) -> None:
        if self._zeros is None or self.muted:
            return
        self._zeros += sum(map(len, blocks)) / self.sample_rate
        if any(block.any() for block in blocks):
            self._zeros = None
        elif self._zeros >= LONGEST_ZEROS:
            self._zeros = None
            log.warning(
                "the input '%s' gives only zeros; unmute it, or allow this program to use the "
                "microphone (on macOS: System Settings, Privacy & Security, Microphone)",
                self.name,
            )
