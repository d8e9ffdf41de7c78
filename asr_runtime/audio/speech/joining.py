"""Joins short spans without the pauses between them, for a model that needs context."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from asr_runtime.audio.speech.spans import Span

LONGEST_PAUSE = 15.0  # Seconds. Text should not wait longer than this for what may follow it.


@dataclass(frozen=True, kw_only=True)
class JoinedSpan(Span):
    joined: tuple[Span, ...]

    @property
    def pieces(self) -> tuple[Span, ...]:
        return self.joined

    @property
    def end(self) -> float:
        return self.joined[-1].end

    @property
    def speech_start(self) -> float:
        return next((p for p in self.joined if p.voiced.any()), self.joined[0]).speech_start

    def time_at(self, seconds: float) -> float:
        for piece in self.joined[:-1]:
            if seconds <= piece.seconds:
                return piece.time_at(seconds)
            seconds -= piece.seconds
        return self.joined[-1].time_at(seconds)

    def seconds_at(self, time: float) -> float:
        return sum(min(max(time - piece.start, 0), piece.seconds) for piece in self.joined)

    def part(self, first: int, last: int) -> Span:
        edges = pairwise(accumulate((len(piece.voiced) for piece in self.joined), initial=0))
        return join(
            [
                piece.part(max(first - start, 0), last - start)
                for piece, (start, end) in zip(self.joined, edges, strict=True)
                if start < last and first < end
            ]
        )

    def after_silence(self, frames: int) -> Span:
        return join([self.joined[0].after_silence(frames), *self.joined[1:]])


def join(pieces: Sequence[Span]) -> Span:
    """Each keeps the silence at its own edges, so the model still hears a pause between them."""
    if len(pieces) == 1:
        return pieces[0]
    return JoinedSpan(
        offset=pieces[0].offset,
        samples=np.concatenate([piece.samples for piece in pieces]),
        voiced=np.concatenate([piece.voiced for piece in pieces]),
        clear=np.concatenate([piece.clear for piece in pieces]),
        ends_utterance=pieces[-1].ends_utterance,
        joined=tuple(pieces),
    )


class SpanJoiner:
    """Holds spans back until one more would make them longer than `longest` seconds."""

    def __init__(self, longest: float) -> None:
        self.held: list[Span] = []
        self._longest = longest

    def feed(self, spans: Iterable[Span], settled: float) -> list[Span]:
        """No later span begins before `settled` seconds, which is infinite at the end."""
        ready = []
        for span in spans:
            ready += self._release_before(span.start, span.seconds)
            self.held.append(span)
        return ready + self._release_before(settled, 0)

    def _release_before(self, start: float, seconds: float) -> list[Span]:
        # Speech from another channel: a joined span's times can only run forwards.
        overlaps = seconds and self.held and start < self.held[-1].end
        if not self.held or (
            not overlaps
            and start - self.held[-1].end <= LONGEST_PAUSE
            and sum(span.seconds for span in self.held) + seconds <= self._longest
        ):
            return []
        joined, self.held = join(self.held), []
        return [joined]
