"""Starts a paragraph where another channel takes over, though no speakers were asked for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from asr_runtime.pipeline.speakers.activity import Activity
from asr_runtime.pipeline.speakers.attribution import SURROUNDINGS, attribute
from asr_runtime.transcript import Segment, Turn


@dataclass
class Sides:
    """Takes segments in order. A copy goes on from the same place."""

    turns: tuple[Turn, ...] = ()  # Of the channels in the mix, where people keep to their own.
    _last: str | None = None

    def labelled(self, segments: Iterable[Segment]) -> Iterator[Segment]:
        """With their channels as speakers. One that was heard apart has that already."""
        for segment in segments:
            self.turns = tuple(t for t in self.turns if t.end > segment.start - SURROUNDINGS)
            near = [turn for turn in self.turns if turn.start < segment.end]
            if segment.speaker or not near:
                yield segment
            else:
                yield from attribute([segment], Activity(near), marks=False)

    def as_paragraphs(self, segments: Iterable[Segment]) -> Iterator[Segment]:
        for segment in segments:
            side, last = segment.speaker, self._last
            self._last = side or last
            changes = bool(side and last and side != last)
            yield replace(segment, speaker=None, starts_paragraph=changes or None)
