"""Chooses when each cue comes and goes, so that all are as readable as their neighbours allow."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from asr_runtime.transcript.writers.limits import Limits

# In seconds. A cue may come up so long before its speech, and go so long before that ends.
LEAD, CUT = 0.5, 0.3
SHIFTS = tuple(tenths / 10 for tenths in range(-10, 4))  # Past LEAD only so that it does not flash.
SHIFT_COST, CUT_COST = 0.4, 1.0  # For each second, where a break in mid-phrase is 1.
FLICKER = 0.5  # A shorter gap is closed up to the least that is allowed.


class Speech(NamedTuple):
    """What a cue shows."""

    start: float
    end: float
    characters: int
    is_sound: bool = False


class Clock:
    """It counts frames where there is a frame rate, and otherwise milliseconds."""

    def __init__(self, limits: Limits) -> None:
        rate = limits.frame_rate or 1000
        ntsc = round(rate * 1.001) / 1.001  # 29.97 stands for 30,000 / 1,001.
        self.rate = ntsc if abs(rate - ntsc) < 0.005 and rate < 1000 else rate
        least = limits.min_gap * self.rate
        # In milliseconds it is rounded up, so that 0.083 is never under two frames of film.
        self.gap = math.ceil(least - 0.01 if limits.frame_rate else least + 0.01 * bool(least))

    def ticks(self, seconds: float) -> int:
        return round(seconds * self.rate)

    def milliseconds(self, ticks: int) -> int:
        return round(ticks * 1000 / self.rate)


def cue_times(
    cues: Sequence[Speech], limits: Limits, last_moment: float
) -> Iterator[tuple[int, int]]:
    """In milliseconds. Nothing is shown after the last moment, unless cues crowd there."""
    clock = Clock(limits)
    longest = math.floor(limits.max_duration * clock.rate + 1e-6)
    final = math.floor(min(last_moment, 1e15) * clock.rate + 1e-6) + clock.gap
    starts = _starts(cues, limits, clock, final)
    for at, (cue, start) in enumerate(zip(cues, starts, strict=True)):
        latest = (starts[at + 1] if at + 1 < len(starts) else final) - clock.gap
        needed = limits.reading_time(cue.characters)
        end = max(clock.ticks(cue.end), start + math.ceil(needed * clock.rate - 1e-6))
        if at + 1 < len(starts) and not cue.is_sound and latest - end < clock.ticks(FLICKER):
            end = latest
        end = max(min(end, latest, start + longest), start + 1)
        yield clock.milliseconds(start), clock.milliseconds(end)


def _starts(cues: Sequence[Speech], limits: Limits, clock: Clock, final: int) -> list[int]:
    """The cheapest path through each cue's few possible starts."""

    def cost_until(cue: Speech, start: int, following: int) -> float:
        seconds = min((following - clock.gap - start) / clock.rate, limits.max_duration)
        cut = max(cue.end - (following - clock.gap) / clock.rate, 0)
        is_far = start / clock.rate < cue.start - LEAD - 0.5 / clock.rate
        # It must earn a longer lead by no longer being too brief.
        far = is_far * (0.1 + 3 * (seconds > limits.min_duration + 0.1))
        return limits.haste(cue.characters, seconds) + CUT_COST * cut + 10 * max(cut - CUT, 0) + far

    paths: list[_Path] = []
    nominal = -1 - clock.gap
    for before, cue in zip([None, *cues], cues, strict=False):
        nominal = max(clock.ticks(cue.start), nominal + clock.gap + 1)  # So that one path is open.
        longer = []
        for start in {max(nominal + clock.ticks(shift), 0) for shift in SHIFTS}:
            own = SHIFT_COST * abs(start - nominal) / clock.rate * (2 if start > nominal else 1)
            if before is None:
                longer.append(_Path(own, start, None))
            elif open_paths := [path for path in paths if path.start + clock.gap < start]:
                costs = [path.cost + cost_until(before, path.start, start) for path in open_paths]
                longer.append(_Path(own + min(costs), start, open_paths[costs.index(min(costs))]))
        paths = longer
    starts = []
    path = min(paths, key=lambda p: p.cost + cost_until(cues[-1], p.start, final), default=None)
    while path:
        starts.append(path.start)
        path = path.before
    return starts[::-1]


class _Path(NamedTuple):
    cost: float
    start: int
    before: "_Path | None"
