"""Turns blocks of live audio into events. It has no clock and no thread: its time is samples."""

import logging
from collections import deque
from dataclasses import replace
from typing import TypeAlias

from numpy.typing import ArrayLike

from asr_runtime.audio.source import BLOCK_SECONDS, Block, check_sample_rate
from asr_runtime.live.blocks import BlockReader
from asr_runtime.live.cutter import LiveCutter
from asr_runtime.live.partials import PartialDecoder
from asr_runtime.pipeline.config import DecodeConfig
from asr_runtime.pipeline.fallback import FallbackDecoder
from asr_runtime.pipeline.language import LanguageTracker
from asr_runtime.pipeline.no_speech import cannot_be_speech, is_blip
from asr_runtime.pipeline.result import SpanResult
from asr_runtime.pipeline.scheduler import Scheduler
from asr_runtime.transcript import Partial, Segment
from asr_runtime.vad.detector import VoiceDetector
from asr_runtime.vad.segmenter import Segmenter
from asr_runtime.vad.spans import Span
from asr_runtime.validation import check_number

Event: TypeAlias = Segment | Partial

# Seconds of audio between partials. They grow apart as the span grows, and so costs more, and
# sooner for a model that is costlier than whisper-base.
SHORTEST_INTERVAL = 0.2
INTERVAL_GROWTH = 0.03
FIRST_PARTIAL_SPEECH = 0.25
# In silence the detector wakes less often, which is still before the first partial is due.
IDLE_FRAMES = 6

log = logging.getLogger("asr_runtime")


def check_pause(pause: float | None) -> None:
    if pause is not None:
        check_number("pause", pause, 0.1, 3600)


class Stream:
    """One speaker's live audio. Use it from one thread at a time."""

    def __init__(
        self,
        scheduler: Scheduler,
        config: DecodeConfig,
        sample_rate: float,
        pause: float | None,
        *,
        partials: bool = True,
    ) -> None:
        check_sample_rate("sample_rate", sample_rate)
        check_pause(pause)
        self._config = config
        self._sample_rate = sample_rate
        self._gives_partials = partials
        self._blocks = BlockReader()
        self._cutter = LiveCutter(pause)
        detector = VoiceDetector(frame_by_frame=True) if config.options.vad else None
        self._segmenter = Segmenter(self._cutter, detector)
        self._decoder = FallbackDecoder(config, scheduler.current_model)
        self._tracker = LanguageTracker()
        self._cleaner = config.cleaner()
        # Held here until they are returned, so that an interrupted call loses nothing.
        self._closed: deque[Span] = deque()
        self._finals: list[Event] = []
        self._begin_span()
        self._in_utterance = False
        for warning in config.warnings:
            log.warning(warning)

    @property
    def seconds(self) -> float:
        """How much audio has been heard."""
        return self._segmenter.seconds

    def feed(self, samples: ArrayLike | bytes) -> list[Event]:
        """Take a block of any size and layout; bytes are 16-bit mono PCM.

        Returns the Segments that it completes, and then at most one Partial.
        """
        block = self._blocks.read(samples)
        size = round(BLOCK_SECONDS * self._sample_rate)
        for start in range(0, len(block), size):
            piece = Block(block[start : start + size], self._sample_rate)
            self._closed += self._segmenter.feed(piece, IDLE_FRAMES if self._cutter.is_idle else 1)
        self._finalise()
        partial = self._look_ahead()
        return self._take_finals() + ([partial] if partial else [])

    def finish(self) -> list[Event]:
        """End the utterance now. The stream can go on afterwards."""
        self._closed += self._segmenter.finish()
        self._finalise()
        return self._take_finals()

    def _begin_span(self) -> None:
        self._partials = PartialDecoder(self._decoder, self._tracker.current)
        self._due = 0.0
        self._has_partials = False
        self._early: tuple[float, list[SpanResult]] | None = (
            None  # A likely final, and where it ends.
        )

    def _look_ahead(self) -> Partial | None:
        if self._cutter.is_idle or (self.seconds < self._due and not self._cutter.is_paused):
            return None
        span = self._cutter.open_span()
        if span is None or (self._early and self._early[0] == span.end):
            return None
        partial = None
        if self._cutter.is_paused:
            # Finals never use the partials, which depend on the block size and could sway them.
            self._early = (span.end, self._decoder.decode_span(span))
            partial = self._partials.preview(span, self._early[1])
        elif span.speech_seconds < FIRST_PARTIAL_SPEECH:
            return None
        elif self._gives_partials and not (cannot_be_speech(span) or is_blip(span)):
            partial = self._partials.update(span)
        growth = INTERVAL_GROWTH * self._config.info.relative_cost
        self._due = self.seconds + SHORTEST_INTERVAL + growth * span.seconds
        if not self._gives_partials or partial is None:
            return None
        # An empty partial is news only when it takes back an earlier one.
        self._has_partials |= bool(partial.stable or partial.tentative)
        return partial if self._has_partials else None

    def _finalise(self) -> None:
        while self._closed:
            span = self._closed[0]
            is_known = self._early and self._early[0] == span.end
            parts = self._early[1] if self._early and is_known else self._decoder.decode_span(span)
            segments = [segment for result in parts for segment in self._segments(result)]
            if not segments and (
                self._has_partials or (self._in_utterance and span.ends_utterance)
            ):
                segments = [Segment(start=span.speech_start, end=span.end, text="")]
            for segment in segments:
                ends = span.ends_utterance and segment is segments[-1]
                self._finals.append(replace(segment, ends_utterance=ends))
                self._in_utterance = not ends
            self._closed.popleft()
            self._begin_span()

    def _segments(self, result: SpanResult) -> list[Segment]:
        result = self._decoder.in_language(result, self._tracker.decide_now(result))
        for warning in result.warnings():
            log.warning(warning)
        known = len(self._cleaner.warnings)
        segments = self._cleaner.clean(result.segments())
        for warning in self._cleaner.warnings[known:]:
            log.warning(warning)
        keeps_words = self._config.options.word_timestamps
        return segments if keeps_words else [replace(segment, words=()) for segment in segments]

    def _take_finals(self) -> list[Event]:
        finals, self._finals = self._finals, []
        return finals
