"""Breaks a transcript into subtitle cues, choosing the breaks that cost a reader least overall."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple, TypedDict

from asr_runtime.support.validation import check_count, check_number
from asr_runtime.text.scripts import width
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers.breaks import break_cost
from asr_runtime.transcript.writers.text import label
from asr_runtime.transcript.writers.units import Unit, Voice, make_units

LONGEST_PAUSE = 1.5  # Seconds of silence that one cue may span.
# Costs, on a scale where a break in mid-phrase is 1.
CUE_COST = 0.25
INNER_SENTENCE_COST = 0.5
FLASH_COST = 6.0
LINE_BREAK_WEIGHT = 0.3


class LimitKeywords(TypedDict, total=False):
    max_line_length: int
    max_lines: int
    min_duration: float
    max_duration: float
    reading_speed: float


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The defaults are usual in broadcasting."""

    max_line_length: int = 42
    max_lines: int = 2
    min_duration: float = 1.0
    max_duration: float = 7.0
    reading_speed: float = 17.0  # Characters a second.

    def __post_init__(self) -> None:
        check_count("max_line_length", self.max_line_length, 1000)
        check_count("max_lines", self.max_lines, 10)
        check_number("max_duration", self.max_duration, 0.1, 3600)
        check_number("min_duration", self.min_duration, 0, self.max_duration)
        check_number("reading_speed", self.reading_speed, 1, 1000)

    def reading_time(self, text: str) -> float:
        return max(self.min_duration, width(text) / self.reading_speed)


class Cue(NamedTuple):
    start: int  # Milliseconds.
    end: int
    text: str
    speaker: str | None


def make_cues(transcript: Transcript, limits: Limits, *, labelled: bool) -> list[Cue]:
    """A cue has one speaker, whose name `labelled` puts into its text.

    Cues overlap only where their speakers talk at once.
    """
    units = make_units(transcript, limits.max_line_length)
    # Nothing is shown past the end of the audio, where that is known.
    is_known = units and transcript.duration >= max(unit.end for unit in units)
    last_moment = transcript.duration if is_known else math.inf
    layout = _Layout(units, limits, last_moment, labelled)

    cues: list[Cue] = []
    own_ends: dict[Voice, float] = {}  # Of each one's latest cue.
    for first, last in pairwise(layout.cue_breaks()):
        text = "\n".join(layout.lines(first, last))
        start, end, latest = units[first].start, units[last - 1].end, layout.starts[last]
        earliest, voice = max(own_ends.values(), default=0.0), units[first].voice
        if last < len(units) and units[last].voice != voice:
            interrupts = earliest > max(start, own_ends.get(voice, 0.0))
            latest = min(max(latest, end, interrupts * (start + limits.min_duration)), last_moment)
        earliest = max(min(earliest, start), own_ends.get(voice, 0.0))
        end = min(max(end, start + limits.reading_time(text)), start + limits.max_duration, latest)
        # A cue that still flashes by may come up early.
        begin = round(max(min(start, end - limits.min_duration), earliest) * 1000)
        finish = min(round(end * 1000), begin + round(limits.max_duration * 1000))
        cues.append(Cue(begin, max(finish, begin + 1), text, voice.speaker))
        own_ends[voice] = cues[-1].end / 1000
    return sorted(cues, key=lambda cue: cue.start)


class _Layout:
    """Breaks are numbered by the unit that follows them."""

    def __init__(
        self, units: Sequence[Unit], limits: Limits, last_moment: float, labelled: bool
    ) -> None:
        self._labels = [label(unit.voice.speaker) if labelled else "" for unit in units]
        self._units = units
        self._limits = limits
        self.starts = [*(unit.start for unit in units), last_moment]
        self._offsets = [0, *accumulate(width(unit.text) for unit in units)]
        self._costs = [0.0, *map(break_cost, units, units[1:], [*units[2:], None]), 0.0]

    def cue_breaks(self) -> list[int]:
        best = [(0.0, 0)] + [(math.inf, 0)] * len(self._units)  # Total cost, and the break before.
        for first in range(len(self._units)):
            for last, cost in self._cues_from(first):
                best[last] = min(best[last], (best[first][0] + cost, first))
        breaks = [len(self._units)]
        while breaks[-1]:
            breaks.append(best[breaks[-1]][1])
        return breaks[::-1]

    def lines(self, first: int, last: int) -> list[str]:
        """As few lines as hold the cue, balanced, and broken at punctuation where it is near."""
        layouts: dict[int, tuple[float, list[int]]] = {first: (0.0, [first])}
        while last not in layouts:
            longer: dict[int, tuple[float, list[int]]] = {}
            for start, (cost, breaks) in layouts.items():
                for end in range(start + 1, last + 1):
                    share = self._width(start, end, first) / self._limits.max_line_length
                    if share > 1 and end > start + 1:
                        break
                    total = cost + share**2 + LINE_BREAK_WEIGHT * self._costs[end]
                    longer[end] = min(longer.get(end, (math.inf, [])), (total, [*breaks, end]))
            layouts = longer
        pieces = (self._units[start:end] for start, end in pairwise(layouts[last][1]))
        opening, *others = ("".join(unit.text for unit in piece).strip() for piece in pieces)
        return [self._labels[first] + opening, *others]

    def _cues_from(self, first: int) -> list[tuple[int, float]]:
        """Each break that a cue from here could end at, and that cue's cost."""
        units, limits = self._units, self._limits
        options = []
        lines, line_start, inner = 1, first, 0.0
        for last in range(first + 1, len(units) + 1):
            if last > first + 1:
                if self._width(line_start, last, first) > limits.max_line_length:
                    lines, line_start = lines + 1, last - 1
                pause = units[last - 1].start - units[last - 2].end
                too_long = units[last - 1].end - units[first].start > limits.max_duration
                is_another = units[last - 1].voice != units[first].voice
                if lines > limits.max_lines or too_long or pause > LONGEST_PAUSE or is_another:
                    break
                inner += INNER_SENTENCE_COST * (self._costs[last - 1] == 0)
            room = max(self.starts[last], units[last - 1].end) - self.starts[first]
            full = self._width(first, last, first) / (limits.max_line_length * limits.max_lines)
            cost = CUE_COST + self._costs[last] + inner + CUE_COST * (1 - full) ** 2
            if lines == 2:
                cost += LINE_BREAK_WEIGHT * self._least_line_cost(first, line_start, last)
            options.append((last, cost + FLASH_COST * (room < limits.min_duration)))
        return options

    def _least_line_cost(self, first: int, latest: int, last: int) -> float:
        """Of the breaks that let a cue fit in two lines."""
        limit, breaks = self._limits.max_line_length, range(latest - 1, first, -1)
        fitting = takewhile(lambda at: self._width(at, last, first) <= limit, breaks)
        return min(self._costs[at] for at in (latest, *fitting))

    def _width(self, first: int, last: int, cue_start: int) -> int:
        words = self._offsets[last] - self._offsets[first] - self._units[first].text.startswith(" ")
        return words + (width(self._labels[first]) if first == cue_start else 0)
