"""Edits to who speaks, and when, in a segment or in the turns."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from asr_runtime.transcript import Segment, Turn, merged_turns
from asr_runtime.transcript.edits.fingerprints import (
    SegmentPrint,
    TranscriptPrint,
    checksum,
    turns_checksum,
)

# The turns contradict a segment if another speaker talks this many times as long as its own does.
CLEARLY_LONGER = 3


class _Origin(NamedTuple):
    """Where a segment lay in the turns, and what has become of it."""

    start: float
    end: float
    speaker: str | None
    segment: Segment

    @property
    def is_moved(self) -> bool:
        return (self.start, self.end) != (self.segment.start, self.segment.end)

    @property
    def is_edited(self) -> bool:
        return self.is_moved or self.speaker != self.segment.speaker


class _Timeline:
    def __init__(self, turns: Sequence[Turn]) -> None:
        self.turns = turns
        self._order = sorted(range(len(turns)), key=lambda at: turns[at].start)
        self._starts = [turns[at].start for at in self._order]
        # Turns overlap, so it is the latest end so far that only rises.
        self._reach = list(accumulate((turns[at].end for at in self._order), max))

    def during(self, start: float, end: float) -> list[int]:
        near = self._order[bisect_right(self._reach, start) : bisect_left(self._starts, end)]
        return sorted(at for at in near if self.turns[at].end > start)

    def speaker_of(self, segment: Segment) -> str | None:
        """Its own, unless the turns clearly say otherwise."""
        seconds = defaultdict[str | None, float](float, {segment.speaker: 0.0})
        for turn in (self.turns[at] for at in self.during(segment.start, segment.end)):
            seconds[turn.speaker] += min(turn.end, segment.end) - max(turn.start, segment.start)
        main = max(seconds, key=seconds.__getitem__)
        is_clear = seconds[main] > CLEARLY_LONGER * seconds[segment.speaker]
        return main if is_clear else segment.speaker


def with_edited_speakers(
    segments: Sequence[Segment],
    prints: Sequence[SegmentPrint | None],
    turns: tuple[Turn, ...],
    whole: TranscriptPrint | None,
    report: Callable[[str], None],
) -> tuple[list[Segment], tuple[Turn, ...]]:
    if not turns:
        return list(segments), turns
    timeline, origins = _Timeline(turns), []
    names = {checksum(turn.speaker): turn.speaker for turn in turns}
    are_turns_kept = whole is not None and whole.turns == turns_checksum(turns)
    for segment, written in zip(segments, prints, strict=True):
        start, end = (written.start, written.end) if written else (segment.start, segment.end)
        is_kept = written is not None and written.speaker == checksum(segment.speaker)
        if written and are_turns_kept:
            speaker = segment.speaker if is_kept else names.get(written.speaker)
        else:
            speaker = timeline.speaker_of(segment)
            if speaker != segment.speaker and is_kept:
                segment = replace(segment, speaker=speaker) if segment.speaker else segment
            elif speaker != segment.speaker and segment.speaker and not are_turns_kept:
                report(
                    f"the segment at {segment.start:g} s is {segment.speaker!r:.40} speaking, "
                    f"where the turns have {speaker!r:.40}; the segment's speaker is used"
                )
            if segment.speaker is None:  # The speaker networks had not reached it.
                speaker = None
            start, end = segment.start, segment.end
        origins.append(_Origin(start, end, speaker, segment))
    known = {turn.speaker for turn in turns} | {None}
    if any(origin.is_edited or origin.speaker not in known for origin in origins):
        turns = merged_turns(_following(timeline, origins), 0.0)
    return [origin.segment for origin in origins], turns


def _following(timeline: _Timeline, origins: Sequence[_Origin]) -> Iterator[Turn]:
    """Each turn is divided among the segments that were spoken in it, and goes where they went."""
    owners, became = defaultdict[int, list[_Origin]](list), defaultdict(set)
    for origin in sorted(origins, key=lambda origin: origin.start):
        segment, during = origin.segment, timeline.during(origin.start, origin.end)
        own = [at for at in during if timeline.turns[at].speaker == origin.speaker]
        for at in own:
            owners[at].append(origin)
        became[origin.speaker].add(segment.speaker)
        if segment.speaker is not None and (origin.is_moved or not own):
            yield Turn(segment.start, segment.end, segment.speaker)
    for at, turn in enumerate(timeline.turns):
        if not owners[at]:  # It has no words, so it follows only where all of that speaker's did.
            name, *others = became[turn.speaker] or [None]
            yield turn if others or name is None else replace(turn, speaker=name)
        middles = ((one.end + other.start) / 2 for one, other in pairwise(owners[at]))
        edges = [turn.start, *(min(max(m, turn.start), turn.end) for m in middles), turn.end]
        for origin, (start, end) in zip(owners[at], pairwise(edges), strict=False):
            if origin.segment.speaker is not None and not origin.is_moved and start < end:
                yield Turn(start, end, origin.segment.speaker)
