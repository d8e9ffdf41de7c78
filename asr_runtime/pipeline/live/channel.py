"""One channel of live audio, from its samples to its partials and finals."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from asr_runtime.audio.source import Block
from asr_runtime.audio.speech.detector import VoiceDetector
from asr_runtime.audio.speech.segmenter import Segmenter
from asr_runtime.audio.speech.spans import Span
from asr_runtime.options import Options
from asr_runtime.pipeline.decoding.decoder import SpanDecoder
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.decoding.no_speech import cannot_be_speech
from asr_runtime.pipeline.live.finals import Final, Finals, FinalsAsFile, FinalsAtPauses
from asr_runtime.pipeline.live.partials import PartialDecoder
from asr_runtime.transcript import Partial, Segment
from asr_runtime.transcript.speakers import speaker_label

if TYPE_CHECKING:
    from asr_runtime.pipeline.speakers.live_diarization import LiveDiarization

# Seconds of audio between partials, and how many more for a model's cost beside whisper-base's.
SHORTEST_INTERVAL = 0.16
INTERVAL_FOR_COST = 0.03
FIRST_PARTIAL_SPEECH = 0.25
LONGEST_BLIP = 1.5  # Of sound that is never clearly speech, and so gets no partial.
# In silence the detector wakes less often, which is still before the first partial is due.
IDLE_FRAMES = 6


class LiveChannel:
    def __init__(
        self,
        finals: Ensemble,
        decoder: SpanDecoder,
        options: Options,
        channel: int | None,
        speakers: LiveDiarization | None,
        *,
        hurries: bool,
    ) -> None:
        """A split `channel` is a speaker, unless `speakers` are found in it."""
        self.config, pause = finals.plan.lead, options.pause
        self._decoder, self._channel, self._speakers = decoder, channel, speakers
        self._speaker = None if speakers or channel is None else speaker_label(channel)
        self._finals: Finals = (
            FinalsAtPauses(finals, pause, reads_words=options.turn_end == "words", hurries=hurries)
            if pause
            else FinalsAsFile(finals)
        )
        self._partials = PartialDecoder(self._decoder, {}) if options.partials else None
        detector = VoiceDetector(frame_by_frame=True) if options.vad else None
        self._segmenter = Segmenter(self._finals.cutter, detector)
        cost = self._decoder.config.info.relative_cost
        self._interval = SHORTEST_INTERVAL + INTERVAL_FOR_COST * cost
        self._due = 0.0
        self._has_partials = self._in_utterance = False

    @property
    def seconds(self) -> float:
        return self._segmenter.seconds

    @property
    def is_idle(self) -> bool:
        return self._finals.cutter.is_idle and not self._finals.waiting

    @property
    def settled_seconds(self) -> float:
        return self._finals.settled_seconds

    def feed(self, block: Block) -> None:
        self._add(self._segmenter.feed(block, IDLE_FRAMES if self.is_idle else 1), finishes=False)

    def finish(self) -> None:
        self._add(self._segmenter.finish(), finishes=True)

    def settle(self) -> None:
        if isinstance(self._finals, FinalsAsFile):
            self._add([], finishes=True)

    def look_ahead(self) -> Partial | None:
        cutter, partials = self._finals.cutter, self._partials
        span = cutter.open_span()
        # Finals never use the partials, which depend on the block size and could sway them.
        likely = self._finals.anticipate()
        if likely and span and self._speakers and not cannot_be_speech(span):
            self._speakers.anticipate(span)
        if not partials:
            return None
        edge = partials.edge
        if likely and likely.span.end >= edge:
            partials.preview(*likely)
        for closed in (closed for closed in self._finals.waiting if closed.end > partials.edge):
            partials.update(closed, is_closed=True)
        if span and span.end > partials.edge and self.seconds >= self._due:
            is_blip = span.speech_seconds < LONGEST_BLIP and not span.clear.any()
            is_speech = not (cannot_be_speech(span) or is_blip)
            if is_speech and span.speech_seconds >= FIRST_PARTIAL_SPEECH:
                partials.update(span)
        if partials.edge == edge and likely is None:
            return None
        self._due, partial = self.seconds + self._interval, partials.partial
        # An empty partial is news only when it takes back an earlier one.
        self._has_partials |= bool(partial.stable or partial.tentative)
        return replace(partial, channel=self._channel) if self._has_partials else None

    def finalise(self, finals: list[Segment]) -> None:
        """Adds to `finals` as it goes, so that an interrupted call loses none."""
        while final := self._finals.take():
            segments, is_whole = self._labelled(final), final.is_whole
            is_owed = self._has_partials or (self._in_utterance and final.ends_utterance)
            if is_whole and is_owed and not segments:
                segments = [
                    Segment(start=final.start, end=final.end, text="", speaker=self._speaker)
                ]
            for segment in segments:
                ends = final.ends_utterance and segment is segments[-1]
                words = segment.words if self.config.keeps_words else ()
                finals.append(replace(segment, ends_utterance=ends, words=words))
                self._in_utterance, self._has_partials = not ends, False
            if self._partials and is_whole:
                self._partials = PartialDecoder(self._decoder, self._finals.tracker.odds)
                self._due = 0.0
            elif self._partials and segments:
                self._partials.forget(final.end)

    def _add(self, spans: list[Span], *, finishes: bool) -> None:
        self._finals.add(spans, finishes=finishes)
        for span in spans:
            if self._speakers and not cannot_be_speech(span):
                self._speakers.add(span)

    def _labelled(self, final: Final) -> list[Segment]:
        if self._speakers:
            return self._speakers.label(final.segments, final.end)
        return [replace(segment, speaker=self._speaker) for segment in final.segments]
