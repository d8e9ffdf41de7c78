"""The two ways from live spans to final segments: at each pause, or just as for a file."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from asr_runtime.assembly.assembler import Assembler
from asr_runtime.assembly.segments import segments_of
from asr_runtime.decoding.context import Context
from asr_runtime.decoding.ensemble import Ensemble
from asr_runtime.decoding.language import LanguageTracker, with_language_doubt
from asr_runtime.decoding.result import SpanResult
from asr_runtime.decoding.revision import Reviser
from asr_runtime.live.cutter import LiveCutter
from asr_runtime.running.reading import SPAN_PAUSE, SpeechJoiner
from asr_runtime.transcript import Segment
from asr_runtime.vad.spans import Span, SpanCutter

log = logging.getLogger("asr_runtime")


class Final(NamedTuple):
    segments: list[Segment]
    start: float
    end: float  # All speech before this has had its segments.
    ends_utterance: bool
    is_whole: bool  # Whether it accounts for all that partials have shown.


class Finals(Protocol):
    """Spans wait until their segments are returned, so an interrupted call loses nothing."""

    @property
    def cutter(self) -> SpanCutter: ...

    @property
    def tracker(self) -> LanguageTracker: ...

    @property
    def waiting(self) -> Sequence[Span]:
        """Those that have ended, and have no final yet."""

    def add(self, spans: Iterable[Span], *, finishes: bool = False) -> None: ...

    def anticipate(self, span: Span) -> list[SpanResult] | None:
        """What the open span's final will be, if that can be foreseen and is news."""

    def take(self) -> Final | None: ...


class FinalsAtPauses:
    def __init__(self, ensemble: Ensemble, pause: float) -> None:
        self.cutter = LiveCutter(pause)
        self.tracker = LanguageTracker()
        self.waiting: deque[Span] = deque()
        self._ensemble = ensemble
        self._context = Context(ensemble)
        self._cleaner = ensemble.plan.lead.cleaner()
        self._early: tuple[float, list[SpanResult]] | None = None  # With the time where it ends.

    def add(self, spans: Iterable[Span], *, finishes: bool = False) -> None:
        self.waiting += spans

    def anticipate(self, span: Span) -> list[SpanResult] | None:
        """It is decoded while the pause is waited out."""
        is_known = self._early and self._early[0] == span.end
        return self._decoded(span) if self.cutter.is_paused and not is_known else None

    def take(self) -> Final | None:
        if not self.waiting:
            return None
        span = self.waiting[0]
        decided = [
            with_language_doubt(self._ensemble.in_language(result, self.tracker.decide_now(result)))
            for result in self._decoded(span)
        ]
        segments = [segment for result in decided for segment in self._segments(result)]
        for result in decided:
            is_last = result is decided[-1] and span.ends_utterance
            self._context.add(replace(result, span=replace(result.span, ends_utterance=is_last)))
        self._early = None
        self.waiting.popleft()
        return Final(segments, span.speech_start, span.end, span.ends_utterance, is_whole=True)

    def _decoded(self, span: Span) -> list[SpanResult]:
        if not (self._early and self._early[0] == span.end):
            self._early = (span.end, self._context.decode_span(span))
        return self._early[1]

    def _segments(self, result: SpanResult) -> list[Segment]:
        known = len(self._cleaner.warnings)
        segments = self._cleaner.clean(segments_of(result))
        for warning in (*result.warnings(), *self._cleaner.warnings[known:]):
            log.warning(warning)
        keeps_words = self._ensemble.plan.lead.keeps_words
        return segments if keeps_words else [replace(segment, words=()) for segment in segments]


class FinalsAsFile:
    """For push to talk. Spans are cut, joined and mended by the code that does it for files."""

    def __init__(self, ensemble: Ensemble) -> None:
        info = ensemble.plan.lead.info
        self.cutter = SpanCutter(info.span_seconds, SPAN_PAUSE)
        self._ensemble = ensemble
        self._joiner = SpeechJoiner(info.joined_seconds)
        self._reviser = Reviser(lambda work: work(ensemble))
        self.tracker = self._reviser.tracker
        self._assembler = Assembler(ensemble.plan.lead)
        self._joined: deque[Span] = deque()
        self._finishes = False
        self._given = 0.0

    @property
    def waiting(self) -> list[Span]:
        return self._joiner.held

    def add(self, spans: Iterable[Span], *, finishes: bool = False) -> None:
        self._joined += self._joiner.feed(
            spans, math.inf if finishes else self.cutter.settled_seconds
        )
        self._finishes |= finishes

    def anticipate(self, span: Span) -> None:
        """No pause foretells the end."""

    def take(self) -> Final | None:
        while self._joined:
            self._reviser.add(self._ensemble.decode_span(self._joined[0]))
            self._joined.popleft()
        for revised in self._reviser.take(finishes=(finishes := self._finishes)):
            self._assembler.add(revised)
        settled = self.waiting[0].start if self.waiting else self.cutter.settled_seconds
        limit = math.inf if finishes else min(settled, self.tracker.undecided_from)
        segments, self._finishes = self._assembler.take(limit), False
        for warning in self._assembler.forget():
            log.warning(warning)
        if not (segments or finishes):
            return None
        start, self._given = self._given, settled if finishes else segments[-1].end
        return Final(segments, start, self._given, finishes, is_whole=finishes)
