"""The two ways from live spans to final segments: at each pause, or just as for a file."""

import logging
import math
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import replace
from typing import NamedTuple

from asr_runtime.live.cutter import LiveCutter
from asr_runtime.pipeline.assembler import Assembler
from asr_runtime.pipeline.chunks import SPAN_PAUSE, Chunk, SpeechJoiner
from asr_runtime.pipeline.context import Context
from asr_runtime.pipeline.fallback import FallbackDecoder
from asr_runtime.pipeline.language import LanguageTracker
from asr_runtime.pipeline.result import SpanResult
from asr_runtime.transcript import Segment
from asr_runtime.vad.spans import Span, SpanCutter

log = logging.getLogger("asr_runtime")


class Final(NamedTuple):
    segments: list[Segment]
    start: float
    end: float  # All speech before this has had its segments.
    ends_utterance: bool


class FinalsAtPauses:
    """Spans wait here until their segments are returned, so an interrupted call loses nothing."""

    def __init__(self, decoder: FallbackDecoder, pause: float) -> None:
        self.cutter = LiveCutter(pause)
        self.waiting: deque[Span] = deque()
        self._decoder = decoder
        self._context = Context(decoder)
        self._tracker = LanguageTracker()
        self._cleaner = decoder.config.cleaner()
        self._early: tuple[float, list[SpanResult]] | None = None  # With the time where it ends.

    @property
    def language(self) -> str | None:
        return self._tracker.current

    def add(self, spans: Iterable[Span], *, finishes: bool = False) -> None:
        self.waiting += spans

    def anticipate(self, span: Span) -> list[SpanResult] | None:
        """While a pause is waited out, decode what will be the final. None if it is no news."""
        if not self.cutter.is_paused or (self._early and self._early[0] == span.end):
            return None
        self._early = (span.end, self._context.decode_span(span))
        return self._early[1]

    def take(self) -> Final | None:
        if not self.waiting:
            return None
        span = self.waiting[0]
        if not (self._early and self._early[0] == span.end):
            self._early = (span.end, self._context.decode_span(span))
        decided = [
            self._decoder.in_language(result, self._tracker.decide_now(result))
            for result in self._early[1]
        ]
        segments = [segment for result in decided for segment in self._segments(result)]
        for result in decided:
            is_last = result is decided[-1] and span.ends_utterance
            self._context.add(replace(result, span=replace(result.span, ends_utterance=is_last)))
        self._early = None
        self.waiting.popleft()
        return Final(segments, span.speech_start, span.end, span.ends_utterance)

    def _segments(self, result: SpanResult) -> list[Segment]:
        known = len(self._cleaner.warnings)
        segments = self._cleaner.clean(result.segments())
        for warning in (*result.warnings(), *self._cleaner.warnings[known:]):
            log.warning(warning)
        keeps_words = self._decoder.config.options.word_timestamps
        return segments if keeps_words else [replace(segment, words=()) for segment in segments]


class FinalsAsFile:
    """For push to talk. Spans are cut, joined and mended by the code that does it for files."""

    def __init__(self, decoder: FallbackDecoder) -> None:
        info = decoder.config.info
        self.cutter = SpanCutter(info.span_seconds, SPAN_PAUSE)
        self._decoder = decoder
        self._joiner = SpeechJoiner(info.joined_seconds)
        self._assembler = Assembler(decoder, 0.0, math.inf)
        self._assembler.builder.forget()  # The stream itself gives the options' warnings.
        self._joined: deque[Span | None] = deque()  # None is the end of an utterance.
        self._given = 0.0

    @property
    def language(self) -> str | None:
        return self._assembler.language

    @property
    def waiting(self) -> list[Span]:
        return self._joiner.held

    def add(self, spans: Iterable[Span], *, finishes: bool = False) -> None:
        settled = math.inf if finishes else self.cutter.settled_seconds
        self._joined += [*self._joiner.feed(spans, settled), *[None] * finishes]

    def anticipate(self, span: Span) -> None:
        """No pause foretells the end."""

    def take(self) -> Final | None:
        held = self._joiner.held
        chunk = Chunk(held[0].start if held else self.cutter.settled_seconds)
        is_due, is_last = bool(self._joined), len(self._joined) == 2 and not self._joined[1]
        if is_due and (span := self._joined[0]):
            results: Future[list[SpanResult]] = Future()
            chunk = Chunk(span.end, results=results, finished=is_last)
            results.set_result(self._decoder.decode_span(span))
        elif is_due:
            chunk = replace(chunk, finished=True)
        segments = self._assembler.add(chunk)
        for warning in self._assembler.builder.forget():
            log.warning(warning)
        if is_due:
            self._joined.popleft()
        elif not segments:
            return None
        start = self._given
        if chunk.finished or segments:
            self._given = self.cutter.settled_seconds if chunk.finished else segments[-1].end
        return Final(segments, start, self._given, chunk.finished)
