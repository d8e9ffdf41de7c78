"""Keeps decoded sound in step with its container's clock, and reports what was lost."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from asr_runtime.audio.source import Block, Warn

# In seconds.
SHORTEST_GAP = 0.009  # Under any usual codec's frame, and over the rounding of timestamps.
LONGEST_OVERLAP = 0.5  # A jump further back is a clock that was reset.
TOLERATED_OVERLAP = 0.03
SAME_STRETCH = 10.0  # Losses this close together share a warning.
# Recorders stamp frames unevenly, so only a gap that this many later frames confirm is one.
CONFIRMING_FRAMES = 24
UNCONFIRMED_GAP = 0.05
MOST_DROPPED = 0.005  # The share of each frame that sound which runs ahead of the clock gives up.


class Stamped(NamedTuple):
    block: Block
    time: float | None  # By the container's clock, where it has one.
    follows_damage: bool = False
    follows_seek: bool = False


class _Stretch(NamedTuple):
    start: float
    end: float
    seconds: float
    places: int
    has_damage: bool


class Losses:
    """Gathers the places where sound is lost into a warning for each stretch of them."""

    def __init__(self, warn: Warn, end: float, *, is_measured: bool) -> None:
        """Without a real clock, nothing says how much is lost."""
        self.count = 0
        self.warn = warn
        self._end = end
        self._is_measured = is_measured
        self._stretch: _Stretch | None = None

    def add(self, start: float, seconds: float, *, is_damage: bool) -> None:
        if start >= self._end:
            return
        if self._stretch and start - self._stretch.end > SAME_STRETCH:
            self.report()
        first, _, lost, places, has_damage = self._stretch or _Stretch(start, start, 0, 0, False)
        has_damage |= is_damage
        self._stretch = _Stretch(first, start + seconds, lost + seconds, places + 1, has_damage)
        self.count += 1

    def report(self) -> None:
        stretch, self._stretch = self._stretch, None
        if not stretch:
            return
        first, last = f"{stretch.start:.1f}", f"{stretch.end:.1f}"
        place = f"at {first} s" if first == last else f"{first} to {last} s"
        what = "damaged" if stretch.has_damage else "missing from the file"
        what += f" in {stretch.places} places" if stretch.places > 1 else ""
        effect = f"{stretch.seconds:.2f} s of silence stand in for it"
        if not (self._is_measured and stretch.seconds):
            effect = "it was skipped, so later times may be early"
        self.warn(f"{place}: sound is {what}; {effect}")


class Timeline:
    def __init__(self, losses: Losses, start: float, longest_gap: float) -> None:
        self._longest_gap = longest_gap
        self.position = start  # Where the next sample belongs.
        self._losses = losses
        self._start = start
        self._shift = 0.0  # What the clock's resets have added to its times.

    def follow(self, frames: Iterable[Stamped]) -> Iterator[Block]:
        """Unbroken sound from the start on. The frames may begin before that, or after it."""
        has_begun, last_end = False, 0.0
        for frame, confirmed in _with_confirmed_times(frames):
            block, time, follows_damage, follows_seek = frame
            if time is None or confirmed is None:
                time = confirmed = self.position + self._shift
            if not has_begun:
                self.position, has_begun = min(time, self._start), True
                # A track may begin late, but after a seek such a gap is a hole.
                last_end = self.position if follows_seek else time
            gap, lost = confirmed - self._shift - self.position, 0.0
            if is_reset(jump := time - self._shift - self.position, self._longest_gap):
                self._shift += jump
                if jump > 0:
                    place = f"at {self.position:.1f} s"
                    self._losses.warn(
                        f"{place}: the clock jumps by {jump:.0f} s, which is left out"
                    )
            elif gap > SHORTEST_GAP:
                lost = gap
            elif time - self._shift < self.position - TOLERATED_OVERLAP:
                dropped = round(len(block.samples) * MOST_DROPPED)
                block = block._replace(samples=block.samples[dropped:])
            # A clock that only runs fast opens a gap by degrees, with nothing lost.
            has_jumped, last_end = lost and time - last_end > SHORTEST_GAP, time + block.seconds
            if (has_jumped or follows_damage) and self.position + lost > self._start:
                self._losses.add(self.position, lost, is_damage=follows_damage)
            yield from self._silence(lost, block)
            yield from self._pass(block)

    def _silence(self, seconds: float, like: Block) -> Iterator[Block]:
        length, size = round(seconds * like.rate), round(like.rate)
        for start in range(0, length, size):
            shape = (min(size, length - start), like.samples.shape[1])
            yield from self._pass(like._replace(samples=np.zeros(shape, np.float32)))

    def _pass(self, block: Block) -> Iterator[Block]:
        early = max(round((self._start - self.position) * block.rate), 0)
        self.position += block.seconds
        if early < len(block.samples):
            yield block._replace(samples=block.samples[early:]) if early else block


def is_reset(jump: float, longest_gap: float) -> bool:
    return not -LONGEST_OVERLAP < jump < longest_gap


def _with_confirmed_times(frames: Iterable[Stamped]) -> Iterator[tuple[Stamped, float | None]]:
    """Each frame, with the earliest time that it or those just after it imply for it."""
    held: deque[tuple[Stamped, float]] = deque()  # Each with the seconds of sound before it.
    leads: deque[float] = deque()  # How far each one's time lies ahead of those seconds.
    decoded = 0.0
    for frame in chain(frames, repeat(None, CONFIRMING_FRAMES)):
        if frame:
            held.append((frame, decoded))
            leads.append(np.inf if frame.time is None else frame.time - decoded)
            decoded += frame.block.seconds
        elif held:  # At the end, fewer frames can confirm a gap.
            leads.append(leads[len(held) - 1] - UNCONFIRMED_GAP)
        if held and (len(held) > CONFIRMING_FRAMES or not frame):
            (first, before), lead = held.popleft(), min(leads)
            goes_back = leads.popleft() - lead > LONGEST_OVERLAP
            yield first, first.time if goes_back else before + lead
