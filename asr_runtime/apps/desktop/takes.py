"""The sound of one dictation, on its way from the microphone's thread to a Listener."""

import math
import queue
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from asr_runtime.support.tensors import Floats

QUIET_BLOCKS = 2
# Quiet is 30 dB below the loudest block, or within 6 dB of the softest, which is the room's noise.
BELOW_SPEECH, ABOVE_NOISE = 0.03, 2.0


class Take:
    muted = False
    level = lost_seconds = 0.0

    def __init__(self, name: str, sample_rate: float, began_at: float) -> None:
        self.name, self.sample_rate, self.began_at = name, sample_rate, began_at
        self.is_discarded = False
        self.is_withheld = False  # Its text is kept as the last one, and not pasted.
        self._blocks: queue.SimpleQueue[Floats | None] = queue.SimpleQueue()
        self._has_ended = False
        self._levels: deque[float] = deque(maxlen=QUIET_BLOCKS)
        self._softest, self._loudest = math.inf, 0.0

    @property
    def has_sound(self) -> bool:
        return self._loudest > 0

    @property
    def is_quiet(self) -> bool:
        """At its end."""
        limit = max(BELOW_SPEECH * self._loudest, ABOVE_NOISE * self._softest)
        return max(self._levels, default=0) <= limit

    def extend(self, blocks: Iterable[Floats]) -> None:
        for block in blocks:
            self._levels.append(level := float(block.std()))
            self._softest, self._loudest = min(self._softest, level), max(self._loudest, level)
            self._blocks.put(block)

    def close(self) -> None:
        self._blocks.put(None)

    def take(self, wait: float) -> list[Floats] | None:
        blocks: list[Floats] = []
        with suppress(queue.Empty):
            while not self._has_ended:
                if (block := self._blocks.get(not blocks, wait)) is None:
                    self._has_ended = True
                else:
                    blocks.append(block)
        return None if self.is_discarded or (self._has_ended and not blocks) else blocks
