"""The process that writes the recording. A side that fails is started again until it works."""

import logging
import math
import queue
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from asr_runtime.apps.desktop.meeting.clocks import InStep
from asr_runtime.apps.desktop.meeting.flac import FlacWriter
from asr_runtime.apps.desktop.meeting.messages import (
    Arrived,
    Exited,
    Logged,
    Message,
    Opened,
    Recorded,
)
from asr_runtime.apps.desktop.meeting.processes import Child, Parent
from asr_runtime.apps.desktop.meeting.sides import capture_input, capture_system
from asr_runtime.apps.desktop.meeting.silences import SilenceWatch
from asr_runtime.errors import AsrError

# In seconds.
TICK = 0.03
RETRY_AFTER = 1.0
LONGEST_OPENING = 30.0
IN_FLIGHT = 0.3  # Sound that was spoken before the end, and has yet to arrive.
LONGEST_LAG = 3.0  # For which the end waits for a side that a busy machine has held up.

log = logging.getLogger("asr_runtime")


class Devices(NamedTuple):
    """None is the system's default."""

    input: str | None = None
    system: str | None = None
    has_system: bool = True


class Capturer:
    def __init__(self, role: str, capture: Callable[[Parent], None], advice: str) -> None:
        self.name = ""  # Its device's, while that works.
        self.silence = SilenceWatch(role, advice)
        self._role, self._capture = role, capture
        self._messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._child = Child(capture, self._messages.put)
        self._restarts_at: float | None = None
        self._heard_at = -math.inf

    def wait_until_open(self) -> None:
        try:
            while not isinstance(message := self._messages.get(timeout=LONGEST_OPENING), Opened):
                if isinstance(message, Exited):
                    raise message.error or AsrError(f"cannot open {self._role}")
        except queue.Empty:
            raise AsrError(f"{self._role} does not answer") from None
        self.name = message.name

    def has_passed(self, moment: float, now: float) -> bool:
        """Whether it has delivered since then, or is not worth waiting for."""
        return self._heard_at >= moment or not self.name or now >= moment + LONGEST_LAG

    def take(self, now: float) -> list[Arrived]:
        if self._restarts_at and now >= self._restarts_at:
            self._child, self._restarts_at = Child(self._capture, self._messages.put), None
        arrived = []
        with suppress(queue.Empty):
            while True:
                match message := self._messages.get_nowait():
                    case Arrived():
                        arrived.append(message)
                        self._heard_at = message.at
                    case Opened(name):
                        self.name = name
                        log.info("%s is now recorded from '%s'", self._role, name)
                    case Logged(level, text):
                        log.log(level, text)
                    case Exited():
                        if self.name:
                            advice = "the recording goes on, and takes it up again once it is back"
                            log.warning("%s, '%s', has stopped; %s", self._role, self.name, advice)
                        self.name, self._restarts_at = "", now + RETRY_AFTER
        return arrived

    def close(self) -> None:
        self._child.kill()


def record(path: Path, devices: Devices, parent: Parent) -> None:
    """No file is made unless all sides open."""
    with ExitStack() as stack:
        sides = [stack.enter_context(closing(side)) for side in _sides(devices)]
        for side in sides:
            side.wait_until_open()
        if parent.wants_end.is_set():
            return
        stack.callback((file := FlacWriter(path, len(sides))).close, parent.is_alive)
        parent.send(Opened(" and ".join(f"'{side.name}'" for side in sides)))
        in_step, end, is_last = InStep(len(sides)), math.inf, False
        while not is_last:
            if parent.wants_end.is_set():
                end = min(end, now := time.perf_counter())
                is_last = all(side.has_passed(end, now) for side in sides)
            time.sleep(IN_FLIGHT if is_last else TICK)
            now = time.perf_counter()
            for index, side in enumerate(sides):
                for arrived in side.take(now):
                    in_step.add(index, arrived)
            if len(samples := in_step.finish() if is_last else in_step.take(now)):
                file.write(samples)
                parent.offer(Recorded(samples))
                for side, own in zip(sides, samples.T, strict=True):
                    side.silence.hear(own)
        log.info("The recording has ended; finishing the transcript")


def _sides(devices: Devices) -> list[Capturer]:
    advice = "if you have spoken, unmute it, allow its use, or choose another with --input-device"
    sides = [Capturer("the microphone", partial(capture_input, devices.input), advice)]
    if devices.has_system:
        advice = "if the others have spoken, name the output that plays them with --system-device"
        sides.append(
            Capturer("the system's sound", partial(capture_system, devices.system), advice)
        )
    return sides
