"""Turns one input's decoded chunks into segments, in the order of their starts."""

import math
from collections import defaultdict
from dataclasses import replace

from asr_runtime.pipeline import cuts
from asr_runtime.pipeline.builder import TranscriptBuilder
from asr_runtime.pipeline.chunks import Chunk
from asr_runtime.pipeline.fallback import FallbackDecoder
from asr_runtime.pipeline.language import LanguageTracker
from asr_runtime.pipeline.result import SpanResult
from asr_runtime.transcript import Segment


class Assembler:
    def __init__(self, decoder: FallbackDecoder, start: float, end: float) -> None:
        config = decoder.config
        self.builder = TranscriptBuilder(
            config.given_language,
            config.warnings,
            start,
            end,
            config.cleaner(),
            keeps_words=config.options.word_timestamps,
        )
        self._decoder = decoder
        self._trackers: defaultdict[str | None, LanguageTracker] = defaultdict(LanguageTracker)
        # For each speaker whose last sentence may go on, the result and the segment that end it.
        self._open: dict[str | None, tuple[SpanResult, Segment]] = {}

    @property
    def language(self) -> str | None:
        """The present one, of audio that has no separate speakers."""
        return self._trackers[None].current

    def add(self, chunk: Chunk) -> list[Segment]:
        """The segments that nothing later can change or precede."""
        builder = self.builder
        builder.source, builder.error = chunk.source, chunk.error
        builder.diarization = chunk.diarization
        builder.channels = max(builder.channels, chunk.channels)
        builder.warn(chunk.warnings)
        results = chunk.results.result() if chunk.results else []
        parts = (part for result in results for part in result.parts if part.attempt.words)
        builder.provisional += [s for part in parts for s in self._segments(part, chunk.speaker)]
        for result in results:
            for decided in self._trackers[chunk.speaker].add(result):
                self._add(self._decoder.in_language(*decided), chunk.speaker)
        for speaker, tracker in self._trackers.items() if chunk.finished else ():
            for decided in tracker.finish():
                self._add(self._decoder.in_language(*decided), speaker)
        builder.seconds = max(builder.seconds, chunk.seconds or 0)
        if chunk.finished:
            self._open.clear()
            builder.provisional = []
        return builder.take_before(math.inf if chunk.finished else self._settled_seconds())

    def _settled_seconds(self) -> float:
        """A segment whose sentence may go on is held back while a continuation could follow."""
        undecided = (tracker.undecided_from for tracker in self._trackers.values())
        settled = min([self.builder.seconds, *undecided])
        self._open = {
            speaker: (result, segment)
            for speaker, (result, segment) in self._open.items()
            if segment.end + cuts.LONGEST_HESITATION >= settled
        }
        return min([settled, *(segment.start for _, segment in self._open.values())])

    def _add(self, result: SpanResult, speaker: str | None) -> None:
        for part in filter(lambda part: part.attempt.words, result.parts):
            if opened := self._open.pop(speaker, None):
                part = self._mend(*opened, part)
            segments = self._segments(part, speaker)
            probability = result.language_probs.get(result.language or "", 0.0)
            self.builder.add(segments, part.span.speech_seconds, probability)
            self._settle(part, speaker)
            if cuts.is_open(part):
                self._open[speaker] = part, segments[-1]
        self._settle(result, speaker)
        self.builder.warn(result.warnings())

    def _settle(self, result: SpanResult, speaker: str | None) -> None:
        """Its final segments replace those that were kept in case the call was stopped."""
        self.builder.provisional = [
            segment
            for segment in self.builder.provisional
            if segment.speaker != speaker or segment.start + segment.end > 2 * result.span.end
        ]

    def _mend(self, before: SpanResult, segment: Segment, after: SpanResult) -> SpanResult:
        ours, theirs = cuts.mend(before, after, self._decoder)
        mended = self._segments(before.with_words(ours), segment.speaker)
        self.builder.correct(segment, [each for each in mended if each.start >= segment.start])
        return after.with_words(theirs)

    def _segments(self, result: SpanResult, speaker: str | None) -> list[Segment]:
        return [replace(segment, speaker=speaker) for segment in result.segments()]
