"""Reads inputs and cuts them into spans on a thread, a bounded way ahead of the results."""

import math
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass

from asr_runtime.audio.inputs import Audio, open_audio
from asr_runtime.audio.source import Source
from asr_runtime.errors import AudioError
from asr_runtime.pipeline.fallback import FallbackDecoder
from asr_runtime.pipeline.no_speech import cannot_be_speech
from asr_runtime.pipeline.result import SpanResult
from asr_runtime.pipeline.scheduler import Scheduler
from asr_runtime.vad.detector import VoiceDetector
from asr_runtime.vad.joining import SpanJoiner
from asr_runtime.vad.segmenter import Segmenter
from asr_runtime.vad.spans import Span, SpanCutter

SPAN_PAUSE = 1.5  # Seconds of silence that end a span.
CLOSING_SECONDS = 0.2


@dataclass(frozen=True)
class Chunk:
    """The next part of an input: its start, a span, silence that was passed, or its end."""

    seconds: float | None = None  # Where it ends; None for the start.
    source: Source | None = None
    results: Future[list[SpanResult]] | None = None
    finished: bool = False
    # What reading has met by here. The caller learns of it in turn, not ahead of the text.
    warnings: tuple[str, ...] = ()
    error: AudioError | None = None


class Prefetcher:
    """The caller's iterator is only ever advanced on the caller's thread."""

    def __init__(
        self,
        audios: Iterable[Audio],
        sample_rate: float,
        scheduler: Scheduler,
        decoder: FallbackDecoder,
    ) -> None:
        self.changed = threading.Event()  # Set whenever `take` may have something new.
        # Wrapped, since a caller's iterator may have a length, and so be false while it has more.
        self._audios: Iterator[Audio] | None = (audio for audio in audios)
        self._sample_rate = sample_rate
        self._scheduler = scheduler
        self._decoder = decoder
        self._chunks: deque[Chunk] = deque()
        self._current: Generator[Chunk, None, None] | None = None
        self._failure: Exception | None = None
        self._is_reading = self._is_closed = False
        self._thread: threading.Thread | None = None
        self._closing = threading.Lock()

    @property
    def is_spent(self) -> bool:
        return not (self._is_reading or self._chunks or self._audios or self._failure)

    def take(self) -> Chunk | None:
        """The next chunk, if it is ready. A failure is raised after all that came before it."""
        self.changed.clear()
        is_ready = self._chunks and (not (results := self._chunks[0].results) or results.done())
        chunk = self._chunks.popleft() if is_ready else None
        if self._failure and not (chunk or self._chunks):
            raise self._failure
        # The next input may be slow to come, and a finished result must not wait for it.
        if not self._is_reading and self._has_room() and (self._current or not chunk):
            self._read_on()
        return chunk

    def close(self) -> None:
        self._is_closed = True
        # The caller may want its file back. Only a silent pipe takes as long as this.
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join(CLOSING_SECONDS)
        self._release()

    def _has_room(self) -> bool:
        held = self._chunks.copy()
        spans, inputs = sum(bool(s.results) for s in held), sum(s.finished for s in held)
        return max(spans, inputs) < self._scheduler.lookahead and not self._is_closed

    def _read_on(self) -> None:
        if self._audios and not self._current:
            try:
                self._current = self._cut_into_spans(next(self._audios))
                self._chunks.append(Chunk())
            except StopIteration:
                self._audios = None
            except Exception as error:
                self._audios, self._failure = None, error
            self.changed.set()
        if self._current:
            self._is_reading = True
            self._thread = threading.Thread(target=self._read, name="asr-runtime-reading")
            self._thread.start()

    def _read(self) -> None:
        try:
            while self._current and self._has_room():
                self._chunks.append(chunk := next(self._current))
                if chunk.finished:
                    self._current = None
                self.changed.set()
        except Exception as error:
            self._audios, self._current, self._failure = None, None, error
        finally:
            self._is_reading = False
            self._release()
            self.changed.set()

    def _release(self) -> None:
        """The input is closed by whichever comes last: the caller, or the reading thread."""
        with self._closing:
            if self._is_closed and not self._is_reading and self._current:
                self._current.close()

    def _cut_into_spans(self, audio: Audio) -> Generator[Chunk, None, None]:
        config = self._decoder.config
        cutter = SpanCutter(config.info.span_seconds, SPAN_PAUSE)
        segmenter = Segmenter(cutter, VoiceDetector() if config.options.vad else None)
        joiner = SpanJoiner(config.info.joined_seconds)
        warnings: dict[str, None] = {}
        source = error = None

        def chunk(seconds: float, span: Span | None = None, finished: bool = False) -> Chunk:
            results = self._scheduler.submit(self._decoder, span) if span else None
            if results:
                results.add_done_callback(lambda _: self.changed.set())
            return Chunk(seconds, source, results, finished, tuple(warnings), error)

        def chunks(spans: list[Span], settled: float) -> Iterator[Chunk]:
            if (
                config.info.joined_seconds
            ):  # Once joined, a cough would pass for part of the speech.
                spans = [span for span in spans if not cannot_be_speech(span)]
            return (chunk(span.end, span) for span in joiner.feed(spans, settled))

        try:
            with open_audio(audio, self._sample_rate, warnings.setdefault) as source:
                for block in source.blocks:
                    yield from chunks(segmenter.feed(block), segmenter.settled_seconds)
                    yield chunk(joiner.held[0].start if joiner.held else segmenter.settled_seconds)
        except AudioError as failure:
            error = failure
        yield from chunks(segmenter.finish(), math.inf)
        yield chunk(segmenter.seconds, finished=True)
