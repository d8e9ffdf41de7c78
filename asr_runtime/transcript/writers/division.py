"""Divides units into cues and lines together, in the way that costs a reader least overall.

Breaks are numbered by the unit that follows them.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from asr_runtime.text.scripts import width
from asr_runtime.transcript.writers.breaks import NEVER, break_cost
from asr_runtime.transcript.writers.limits import Limits
from asr_runtime.transcript.writers.text import label
from asr_runtime.transcript.writers.timing import LEAD
from asr_runtime.transcript.writers.units import Unit

# Seconds of silence that one cue may span, and that it may where it must never break.
LONGEST_PAUSE, LONGEST_HESITATION = 1.5, 4.0
DASH = "- "
# Costs, on a scale where a break in mid-phrase is 1.
CUE_COST = 0.25
INNER_SENTENCE_COST = 0.5
SHARING_COST = 0.8  # More than a cue saves, so that only an exchange that needs it shares one.
LINE_BREAK_WEIGHT = 0.3
UNEVENNESS_WEIGHT = 0.5


class Line(NamedTuple):
    text: str  # With any dash and name.
    speaker: str | None


class _Draft(NamedTuple):
    """A cue, of which only the layout has been paid for."""

    cost: float
    breaks: tuple[int, ...]  # Before each line, and after the last.
    is_shared: bool = False  # By two voices, with a line for each.


class Division:
    def __init__(
        self, units: Sequence[Unit], limits: Limits, last_moment: float, *, shows_names: bool
    ) -> None:
        self._units, self._limits, self._shows_names = units, limits, shows_names
        self._starts = [*(unit.start for unit in units), last_moment + limits.min_gap]
        self._offsets = [0, *accumulate(width(unit.text) for unit in units)]
        self._costs = [0.0, *map(break_cost, units, units[1:], [*units[2:], None]), 0.0]
        self._inner = [0, *accumulate(cost == 0 for cost in self._costs[1:])]

    def cues(self) -> Iterator[tuple[Sequence[Unit], list[Line]]]:
        best = [(0.0, _Draft(0, ()))] + [(math.inf, _Draft(0, ()))] * len(self._units)
        for first in range(len(self._units)):
            for draft in self._drafts(first):
                last = draft.breaks[-1]
                best[last] = min(best[last], (best[first][0] + self._cost(draft), draft))
        drafts, last = [], len(self._units)
        while last:
            drafts.append(best[last][1])
            last = drafts[-1].breaks[0]
        for draft in reversed(drafts):
            yield self._units[draft.breaks[0] : draft.breaks[-1]], [*self._lines(draft)]

    def _drafts(self, first: int) -> Iterator[_Draft]:
        """For each place at which a cue from here could end: its fewest lines, best broken."""
        limit, opening = self._limits.max_line_length, width(self._prefix(first, is_shared=False))
        # A new line is added to one of `earlier`. Once none has room, `drafts` take their place.
        earlier, drafts = [_Draft(0, (first,))], list[_Draft]()
        for last in self._ends(first, first):
            longer = [*self._with_line(earlier, last, opening)]
            if not longer and drafts:
                earlier, drafts = drafts, []
                longer = [*self._with_line(earlier, last, opening)]
            if len((draft := min(longer)).breaks) - 1 > self._limits.max_lines:
                return
            drafts.append(draft)
            # The shares' squares add up to least where the lines are even.
            even = (self._width(first, last) + opening) ** 2 / (len(draft.breaks) - 1) / limit**2
            yield draft._replace(cost=draft.cost - UNEVENNESS_WEIGHT * even)
            if len(draft.breaks) == 2:
                yield from self._exchanges(first, last)

    def _with_line(self, drafts: Sequence[_Draft], last: int, opening: int) -> Iterator[_Draft]:
        for cost, breaks, _ in reversed(drafts):
            start, is_first = breaks[-1], len(breaks) == 1
            share = (self._width(start, last) + opening * is_first) / self._limits.max_line_length
            if share > 1 and last > start + 1:
                return
            cost += UNEVENNESS_WEIGHT * share**2
            yield _Draft(
                cost + LINE_BREAK_WEIGHT * self._costs[start] * (not is_first), (*breaks, last)
            )

    def _exchanges(self, first: int, turn: int) -> Iterator[_Draft]:
        """Cues in which another voice answers from that break on."""
        units, limits = self._units, self._limits
        if limits.speaker_labels not in ("change", "dash") or limits.max_lines < 2:
            return
        if turn == len(units) or units[turn].voice == units[first].voice:
            return
        if self._is_parted(turn) or not self._fits(first, turn):
            return
        for last in self._ends(first, turn):
            if (
                not self._fits(turn, last)
                or units[last - 1].end - units[first].start > limits.max_duration
            ):
                return
            yield _Draft(SHARING_COST - INNER_SENTENCE_COST, (first, turn, last), is_shared=True)

    def _ends(self, first: int, start: int) -> Iterator[int]:
        """The breaks that one voice can reach from `start`, in a cue that began at `first`."""
        units, deadline = self._units, self._units[first].start + self._limits.max_duration
        yield start + 1
        for at in range(start + 1, len(units)):
            if (
                units[at].voice != units[start].voice
                or units[at].end > deadline
                or self._is_parted(at)
            ):
                return
            yield at + 1

    def _is_parted(self, at: int) -> bool:
        before, after = self._units[at - 1], self._units[at]
        longest = LONGEST_HESITATION if self._costs[at] == NEVER else LONGEST_PAUSE
        is_sound_edge = (before.is_sound or after.is_sound) and before.ends_segment
        return is_sound_edge or after.start - before.end > longest

    def _cost(self, draft: _Draft) -> float:
        first, last, limits = draft.breaks[0], draft.breaks[-1], self._limits
        starts = draft.breaks[: 1 + draft.is_shared]
        characters = self._width(first, last)
        characters += sum(width(self._prefix(at, is_shared=draft.is_shared)) for at in starts)
        full = characters / (limits.max_line_length * limits.max_lines)
        inner = INNER_SENTENCE_COST * (self._inner[last - 1] - self._inner[first])
        # Timing may bring it up early, in any silence before it, if the cue before can spare that.
        room = min(self._starts[last] - limits.min_gap - self._starts[first], limits.max_duration)
        lead = min(self._starts[first] - (self._units[first - 1].end if first else 0.0), LEAD)
        haste = (limits.haste(characters, room) + limits.haste(characters, room + max(lead, 0))) / 2
        return draft.cost + self._costs[last] + inner + haste + CUE_COST * (1 + (1 - full) ** 2)

    def _lines(self, draft: _Draft) -> Iterator[Line]:
        for start, end in pairwise(draft.breaks):
            opens = draft.is_shared or start == draft.breaks[0]
            prefix = self._prefix(start, is_shared=draft.is_shared) if opens else ""
            text = "".join(unit.text for unit in self._units[start:end]).strip()
            yield Line(prefix + text, self._units[start].voice.speaker)

    def _prefix(self, at: int, *, is_shared: bool) -> str:
        """The dash and the name before a voice's first line in a cue."""
        speaker, kind = self._units[at].voice.speaker, self._limits.speaker_labels
        changes = speaker != (self._units[at - 1].voice.speaker if at else None)
        is_named = self._shows_names and (kind == "always" or (kind == "change" and changes))
        has_dash = is_shared or (kind == "dash" and changes and at > 0 and speaker is not None)
        return DASH * has_dash + label(speaker) * is_named

    def _fits(self, first: int, last: int) -> bool:
        prefix = width(self._prefix(first, is_shared=True))
        return prefix + self._width(first, last) <= self._limits.max_line_length

    def _width(self, first: int, last: int) -> int:
        return self._offsets[last] - self._offsets[first] - self._units[first].text.startswith(" ")
