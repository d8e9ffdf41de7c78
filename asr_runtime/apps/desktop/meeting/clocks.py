"""Keeps the sides of a recording in step, by when their sound arrives. No sound is ever dropped.

Sound can arrive late but never early, so the least late block of several shows where a side is.
A side that stays late has had a gap, which becomes silence. One whose clock drifts is stretched.
"""

import math
from collections import deque

import numpy as np

from asr_runtime.apps.desktop.meeting.messages import Arrived
from asr_runtime.audio.conditioner import Conditioner, mix_down
from asr_runtime.audio.source import Block
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

# In seconds.
GAP = 0.05  # Less lateness is left to stretching.
PATIENCE = 0.5  # For late sound to catch up.
LONGEST_BLOCK = 0.25  # By which a side that is in step can be behind.
LONGEST_GAP = 2.0  # In all sides at once, as when the computer sleeps. The rest is left out.
ROUND = 10.0  # Over which lateness is measured.
# An echo can be cancelled only while the stretch is steady, so that changes as seldom as it can.
NOTICED = 0.015
MADE_UP_IN = 400.0
MOST_STRETCH = 250e-6  # More would be past what the echo's filter can follow, if it were a mistake.


class Timeline:
    def __init__(self) -> None:
        self.waiting: deque[Arrived] = deque()
        self.seconds = 0.0  # Of the recording, that it has filled.
        self.samples: Floats = np.empty(0, np.float32)  # Of those, that have not been taken.
        self.lateness = math.inf  # The least in this round.
        self.stretch = 0.0
        self.reference: tuple[float, float] | None = None  # A time, and its skew then.
        self._conditioner, self._rate = Conditioner(), float(SAMPLE_RATE)
        self._last, self._position = 0.0, 1.0  # The next sample's, counted from the last one.

    def origin(self) -> float:
        """When the recording began, if what waits follows on without a gap."""
        ends = self.seconds + np.cumsum([each.block.seconds for each in self.waiting])
        return float(np.min([each.at for each in self.waiting] - ends))

    def lay_down(self, block: Block) -> None:
        known = np.concatenate([[self._last], mix_down(block.samples)])
        places = np.arange(self._position, len(known) - 1 + 1e-6, step := 1 / (1 + self.stretch))
        self._last, self._rate = known[-1], block.rate
        self._position += len(places) * step - len(block.samples)
        self._append(np.interp(places, np.arange(len(known)), known).astype(np.float32))

    def pad(self, seconds: float) -> None:
        self._append(np.zeros(round(seconds * self._rate), np.float32))

    def follow(self, skew: float, now: float) -> None:
        """`skew` is how far it is behind the first side."""
        then, known = self.reference = self.reference or (now, skew)
        if is_moving := abs(skew - known) > NOTICED:
            self.stretch += (skew - known) / (now - then)
        if is_moving or (then == now and abs(skew) > NOTICED):
            stretch = self.stretch + skew / MADE_UP_IN
            self.stretch = min(max(stretch, -MOST_STRETCH), MOST_STRETCH)
            self.reference = now, skew

    def finish(self) -> None:
        self.samples = np.concatenate([self.samples, self._conditioner.finish()])

    def _append(self, samples: Floats) -> None:
        self.seconds += len(samples) / self._rate
        more = self._conditioner.feed(Block(samples[:, None], self._rate))
        self.samples = np.concatenate([self.samples, more])


class InStep:
    """It has no clock of its own. The first side sets the pace."""

    def __init__(self, count: int) -> None:
        self._sides = [Timeline() for _ in range(count)]
        self._origin = math.inf  # When the recording began.
        self._leads: deque[tuple[float, float]] = deque()  # How far any side had come, and when.
        self._round_ends = 0.0

    def add(self, side: int, arrived: Arrived) -> None:
        self._sides[side].waiting.append(arrived)

    def take(self, now: float) -> Floats:
        """[time, sides] at 16 kHz."""
        for side in self._sides:
            while side.waiting and self._place(side, now):
                side.lay_down(side.waiting.popleft().block)
        self._pad_the_silent(now)
        if now >= self._round_ends:
            self._steer(now)
        return self._cut(min(len(side.samples) for side in self._sides))

    def finish(self) -> Floats:
        for side in self._sides:
            while side.waiting and self._place(side, math.inf):
                side.lay_down(side.waiting.popleft().block)
            side.finish()
        return self._cut(max(len(side.samples) for side in self._sides))

    @property
    def _lead(self) -> float:
        return max(side.seconds for side in self._sides)

    def _place(self, side: Timeline, now: float) -> bool:
        """Whether its next block can be laid down yet."""
        origin = side.origin()
        if origin < self._origin - GAP:  # Then all are late, and so each is placed exactly.
            self._origin = origin - 2 * GAP
        if origin > self._origin + GAP:
            if now < side.waiting[0].at + PATIENCE:
                return False
            self._origin = max(self._origin, origin + side.seconds - self._lead - LONGEST_GAP)
            side.pad(origin - self._origin)
            origin = self._origin
            for each in self._sides:
                each.lateness, each.reference = math.inf, None
        side.lateness = min(side.lateness, origin - self._origin)
        return True

    def _pad_the_silent(self, now: float) -> None:
        """One that delivers nothing must not hold up the file."""
        self._leads.append((now, self._lead))
        while self._leads[0][0] <= now - PATIENCE:
            lead = self._leads.popleft()[1] - LONGEST_BLOCK
            for side in self._sides:
                if not side.waiting and side.seconds < lead:
                    side.pad(lead - side.seconds)

    def _steer(self, now: float) -> None:
        first, *others = self._sides
        for side in others:
            if math.isfinite(skew := side.lateness - first.lateness):
                side.follow(skew, now)
        self._origin += next((s.lateness for s in self._sides if s.lateness < math.inf), 0.0)
        self._round_ends = now + ROUND
        for side in self._sides:
            side.lateness = math.inf

    def _cut(self, count: int) -> Floats:
        taken = np.zeros((count, len(self._sides)), np.float32)
        for column, side in zip(taken.T, self._sides, strict=True):
            own, side.samples = side.samples[:count], side.samples[count:]
            column[: len(own)] = own
        return taken
