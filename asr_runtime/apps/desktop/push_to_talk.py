"""Keeps the microphone open, and cuts takes out of its sound as it is told to.

Opening it at the press would lose the first word. Between takes, its last seconds are in memory.
"""

import logging
import math
import queue
import threading
import time
from collections import deque
from contextlib import ExitStack, suppress

from asr_runtime.apps.desktop.commands import Close, Command, Discard, Shortcut, Start, Stop, Toggle
from asr_runtime.apps.desktop.cues import Cue
from asr_runtime.apps.desktop.takes import Take
from asr_runtime.errors import AsrError, reason
from asr_runtime.pipeline.live.devices import find_device, rescan_devices
from asr_runtime.pipeline.live.microphone import BLOCK_LENGTH, Microphone
from asr_runtime.support.tensors import Floats

# In seconds.
LEAD = 0.2  # Before the press, since people begin as they press.
# After the release: the device's delay, and then as long as a word may still be going on.
SHORTEST_TAIL, LONGEST_TAIL = 0.1, 0.4
LONGEST_LAG = 1.5  # For which a take waits for sound that a busy machine has held up.
CLOCK_ERROR = 1.01  # A device's clock may be slower than ours by this factor.
CUE_LENGTH = 1.0  # At most.
REMEMBERED = 2.0  # For a command that was slow to start.
BUSY_WAIT, IDLE_WAIT = 0.01, 0.25
STALLED = 0.6  # Without a block, after which a press opens the device again.
CATCHING_UP = 0.1  # For a device that only seemed so.
RETRY_WAIT = 5.0
LONGEST_SHORTCUT = 3.0  # After a longer hold, the other key may have been a slip.

log = logging.getLogger("asr_runtime")


class PushToTalk:
    """One thread makes every call to PortAudio, since a rescan closes all of its streams."""

    def __init__(self, input_device: str | None) -> None:
        self.takes: queue.Queue[Take] = queue.Queue()
        self._commands: queue.SimpleQueue[Command] = queue.SimpleQueue()
        device = find_device(input_device)
        self.name = device.name
        self._wanted = None if input_device is None else device.name  # Its number can change.
        self._microphone: Microphone | None = Microphone(device)
        self._recent: deque[Floats] = deque(maxlen=round(REMEMBERED / BLOCK_LENGTH))
        self._heard_at = self._tried_at = time.monotonic()
        self._heard_until = 0.0  # The time up to which the take's sound has arrived.
        self._take: Take | None = None
        self._start = Start(0.0)
        self._stopped_at = self._cued_at = math.inf
        self._output = ExitStack()
        self._latest: Take | None = None
        self._is_announced = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def send(self, command: Command) -> None:
        self._commands.put(command)

    def close(self) -> None:
        self.send(Close())
        self._thread.join(STALLED)

    def _run(self) -> None:
        command: Command | None = None
        while not isinstance(command, Close):
            command = None
            with suppress(queue.Empty):
                command = self._commands.get(timeout=BUSY_WAIT if self._take else IDLE_WAIT)
            try:
                self._listen()
                if command:
                    self._obey(command)
                elif self._take:
                    self._follow(self._take)
                else:
                    self._rest()
            except Exception as error:  # The next press opens it again.
                log.warning("the input '%s' has failed: %s", self.name, reason(error))
                self._close_devices()
                self._end(Cue.FAILURE)
        self._close_devices()

    def _rest(self) -> None:
        if time.monotonic() - self._cued_at > CUE_LENGTH:
            self._output.close()  # While it is open, it costs as much as the input.
        if not self._microphone and time.monotonic() - self._tried_at > RETRY_WAIT:
            with suppress(AsrError):
                self._reopen()

    def _play(self, cue: Cue) -> None:
        self._output.close()
        self._output, self._cued_at = cue.play(), time.monotonic()

    def _listen(self, wait: float = 0.0) -> None:
        if not (microphone := self._microphone):
            return
        try:
            blocks = microphone.take(wait)
        except AsrError:
            log.warning("the input '%s' has stopped, and is opened when it is back", self.name)
            self._close_devices()
            self._end(Cue.FAILURE)
            return
        if blocks:
            self._heard_at = time.monotonic()
            seconds = sum(map(len, blocks)) / microphone.sample_rate
            self._heard_until = min(self._heard_until + CLOCK_ERROR * seconds, self._heard_at)
            (self._take or self._recent).extend(blocks)

    def _obey(self, command: Command) -> None:
        take = self._take if self._stopped_at == math.inf else None
        match command:
            case Cue():
                self._play(command)
            case Start() if not take:
                self._begin(command)
            case Toggle(at):
                self._obey(Stop(at) if take else Start(at))
            case Stop(at) if take and at - self._start.at < self._start.hold:
                self._discard(take)
            case Stop(at) if take:
                self._stopped_at = at
            case Shortcut(at) if take and self._start.hold:
                take.is_withheld = True
                self._end() if at - self._start.at > LONGEST_SHORTCUT else self._discard(take)
            case Discard() if self._latest:  # It may have ended, and still be being heard.
                self._discard(self._latest)

    def _begin(self, start: Start) -> None:
        if self._take:  # The rest of its tail is this one's beginning.
            self._follow(self._take, ends=True)
        if time.monotonic() - self._heard_at > STALLED:
            self._listen(CATCHING_UP)
        try:
            is_stalled = time.monotonic() - self._heard_at > STALLED
            microphone = self._reopen() if is_stalled or not self._microphone else self._microphone
        except AsrError as error:
            log.warning("%s", str(error).partition(";")[0])  # Its advice is for `transcribe`.
            self._play(Cue.FAILURE)
            return
        count = math.ceil((time.monotonic() - start.at + LEAD) / BLOCK_LENGTH)
        self._take = self._latest = Take(microphone.name, microphone.sample_rate, start.at)
        self._take.extend([*self._recent][-count:])
        self._recent.clear()
        self._heard_until = self._heard_at
        self._start, self._stopped_at, self._is_announced = start, math.inf, False

    def _follow(self, take: Take, *, ends: bool = False) -> None:
        now = time.monotonic()
        if not self._is_announced and now - self._start.at >= self._start.hold:
            self._is_announced = True
            self.takes.put(take)
            self._play(Cue.START)
        tail = max(self._heard_until, now - LONGEST_LAG) - self._stopped_at
        if ends or tail >= (SHORTEST_TAIL if take.is_quiet else LONGEST_TAIL):
            self._end()

    def _discard(self, take: Take) -> None:
        take.is_discarded = True
        self._end()

    def _end(self, cue: Cue = Cue.END) -> None:
        take, self._take = self._take, None
        if not take:
            return
        take.close()
        if self._is_announced:
            if not take.has_sound:  # As some devices are after the machine has slept.
                with suppress(AsrError):
                    self._reopen()
            self._play(cue)

    def _reopen(self) -> Microphone:
        self._close_devices()
        self._tried_at = time.monotonic()
        rescan_devices()
        self._microphone = Microphone(find_device(self._wanted))
        self._heard_at = time.monotonic()
        return self._microphone

    def _close_devices(self) -> None:
        self._output.close()
        if self._microphone:
            self._microphone.close()
        self._microphone = None
        self._recent.clear()
