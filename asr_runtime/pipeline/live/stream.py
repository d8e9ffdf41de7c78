"""Turns blocks of live audio into events. It has no clock and no thread: its time is samples."""

import logging
import weakref
from contextlib import ExitStack
from dataclasses import replace
from typing import Self, TypeAlias

from numpy.typing import ArrayLike

from asr_runtime.audio.reading.blocks import BlockReader
from asr_runtime.audio.source import BLOCK_SECONDS, Block
from asr_runtime.audio.speech.detector import VoiceDetector
from asr_runtime.audio.speech.segmenter import Segmenter
from asr_runtime.errors import AsrError
from asr_runtime.options import Options
from asr_runtime.pipeline.decoding.no_speech import cannot_be_speech
from asr_runtime.pipeline.live.finals import Finals, FinalsAsFile, FinalsAtPauses
from asr_runtime.pipeline.live.partials import PartialDecoder
from asr_runtime.pipeline.transcriber import Transcriber
from asr_runtime.transcript import Partial, Segment

Event: TypeAlias = Segment | Partial

# Seconds of audio between partials, and how many more for a model's cost beside whisper-base's.
SHORTEST_INTERVAL = 0.16
INTERVAL_FOR_COST = 0.03
FIRST_PARTIAL_SPEECH = 0.25
LONGEST_BLIP = 1.5  # Of sound that is never clearly speech, and so gets no partial.
# In silence the detector wakes less often, which is still before the first partial is due.
IDLE_FRAMES = 6

log = logging.getLogger("asr_runtime")


class Stream:
    """One speaker's live audio. Use it from one thread at a time."""

    def __init__(
        self, transcriber: Transcriber, options: Options, *, hurries: bool = False
    ) -> None:
        """If it `hurries`, a final has less context, and a second model hears only its doubts."""
        leases = ExitStack()
        self._release = weakref.finalize(self, leases.close)
        finals, self._decoder, self._priority = leases.enter_context(transcriber.open_live(options))
        config, pause = finals.plan.lead, options.pause
        self.given_language = finals.plan.given_language
        self._finals: Finals = (
            FinalsAtPauses(finals, pause, reads_words=options.turn_end == "words", hurries=hurries)
            if pause
            else FinalsAsFile(finals)
        )
        self._partials = PartialDecoder(self._decoder, {}) if options.partials else None
        detector = VoiceDetector(frame_by_frame=True) if options.vad else None
        self._segmenter = Segmenter(self._finals.cutter, detector)
        self._sample_rate = options.sample_rate
        self._blocks = BlockReader()
        cost = self._decoder.config.info.relative_cost
        self._interval = SHORTEST_INTERVAL + INTERVAL_FOR_COST * cost
        self._due = 0.0
        self._segments: list[Event] = []  # Until they are returned, in case a call is interrupted.
        self._has_partials = self._in_utterance = False
        for warning in config.warnings:
            log.warning(warning)

    @property
    def seconds(self) -> float:
        """How much audio has been heard."""
        return self._segmenter.seconds

    @property
    def is_idle(self) -> bool:
        """Whether no utterance is under way."""
        return self._finals.cutter.is_idle and not self._finals.waiting

    @property
    def settled_samples(self) -> int:
        """How many of those that were fed have had their Segments, or get them from `settle`."""
        return round(self._finals.settled_seconds * self._sample_rate)

    def feed(self, samples: ArrayLike | bytes) -> list[Event]:
        """Take a block of any size and layout; bytes are 16-bit mono PCM.

        Returns the Segments that it completes, and then at most one Partial.
        """
        self._check_open()
        block, size = self._blocks.read(samples), round(BLOCK_SECONDS * self._sample_rate)
        with self._priority.claim():
            for start in range(0, len(block), size):
                piece = Block(block[start : start + size], self._sample_rate)
                fewest = IDLE_FRAMES if self.is_idle else 1
                self._finals.add(self._segmenter.feed(piece, fewest))
            self._finalise()
            partial = self._look_ahead()
        return self._take_segments() + ([partial] if partial else [])

    def finish(self) -> list[Event]:
        """End the utterance now. The stream can go on afterwards."""
        self._check_open()
        with self._priority.claim():
            self._finals.add(self._segmenter.finish(), finishes=True)
            self._finalise()
        return self._take_segments()

    def settle(self) -> list[Event]:
        """Before another stream takes over: Segments that only wait to be joined with more."""
        if isinstance(self._finals, FinalsAsFile):
            with self._priority.claim():
                self._finals.add([], finishes=True)
                self._finalise()
        return self._take_segments()

    def close(self) -> None:
        """Give back what it holds of the model, as dropping it does. Call `finish` first."""
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if not self._release.alive:
            raise AsrError("this stream is closed; start another")

    def _look_ahead(self) -> Partial | None:
        cutter, partials = self._finals.cutter, self._partials
        span = cutter.open_span()
        # Finals never use the partials, which depend on the block size and could sway them.
        likely = self._finals.anticipate()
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
        return partial if self._has_partials else None

    def _finalise(self) -> None:
        while final := self._finals.take():
            segments, is_whole = final.segments, final.is_whole
            is_owed = self._has_partials or (self._in_utterance and final.ends_utterance)
            if is_whole and is_owed and not segments:
                segments = [Segment(start=final.start, end=final.end, text="")]
            for segment in segments:
                ends = final.ends_utterance and segment is segments[-1]
                self._segments.append(replace(segment, ends_utterance=ends))
                self._in_utterance, self._has_partials = not ends, False
            if self._partials and is_whole:
                self._partials = PartialDecoder(self._decoder, self._finals.tracker.odds)
                self._due = 0.0
            elif self._partials and segments:
                self._partials.forget(final.end)

    def _take_segments(self) -> list[Event]:
        segments, self._segments = self._segments, []
        return segments
