"""Turns one input's decoded chunks into segments, in the order of their starts."""

import math
from collections import defaultdict
from dataclasses import replace

from asr_runtime.pipeline.builder import TranscriptBuilder
from asr_runtime.pipeline.chunks import Chunk
from asr_runtime.pipeline.fallback import FallbackDecoder
from asr_runtime.pipeline.language import LanguageTracker
from asr_runtime.pipeline.result import SpanResult
from asr_runtime.transcript import Segment


class Assembler:
    def __init__(self, decoder: FallbackDecoder, start: float, end: float) -> None:
        config = decoder.config
        self.builder = TranscriptBuilder(config.given_language, config.warnings, start, end)
        self._decoder = decoder
        self._trackers: defaultdict[str | None, LanguageTracker] = defaultdict(LanguageTracker)

    def add(self, chunk: Chunk) -> list[Segment]:
        """The segments that nothing later can change or precede."""
        builder = self.builder
        builder.source, builder.error = chunk.source, chunk.error
        builder.channels = max(builder.channels, chunk.channels)
        builder.warn(chunk.warnings)
        for result in chunk.results.result() if chunk.results else []:
            for decided in self._trackers[chunk.speaker].add(result):
                self._add(self._decoder.in_language(*decided), chunk.speaker)
        for speaker, tracker in self._trackers.items() if chunk.finished else ():
            for decided in tracker.finish():
                self._add(self._decoder.in_language(*decided), speaker)
        builder.seconds = max(builder.seconds, chunk.seconds or 0)
        undecided = (tracker.undecided_from for tracker in self._trackers.values())
        return builder.take_before(
            math.inf if chunk.finished else min([builder.seconds, *undecided])
        )

    def _add(self, result: SpanResult, speaker: str | None) -> None:
        segments = result.segments(with_words=self._decoder.config.options.word_timestamps)
        segments = [replace(segment, speaker=speaker) for segment in segments]
        probability = result.language_probs.get(result.language or "", 0.0)
        self.builder.add(segments, result.span.speech_seconds, probability)
        self.builder.warn(result.warnings())
