"""Reads inputs and cuts them into spans on a thread, a bounded way ahead of the results."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass

from asr_runtime.audio.inputs import Audio, open_audio
from asr_runtime.audio.segmenter import Segmenter
from asr_runtime.audio.spans import Span, SpanCutter
from asr_runtime.audio.voice import VoiceDetector
from asr_runtime.errors import AudioError
from asr_runtime.pipeline.reader import Heard, Reader
from asr_runtime.pipeline.recording import Recording

SPAN_PAUSE = 1.5  # Seconds of silence that end a span.
CLOSING_SECONDS = 0.2


@dataclass(frozen=True)
class Stretch:
    """The next part of an input: its start, a span, silence that was passed, or its end."""

    recording: Recording
    seconds: float | None = None  # Where it ends; None for the start.
    heard: Future[list[Heard]] | None = None
    finished: bool = False
    # What reading has met by here. The recording learns of it in turn, not ahead of its text.
    warnings: tuple[str, ...] = ()
    error: AudioError | None = None


class Intake:
    """The caller's iterator is only ever advanced on the caller's thread."""

    def __init__(self, audios: Iterable[Audio], sample_rate: float, reader: Reader) -> None:
        self.changed = threading.Event()  # Set whenever `take` may have something new.
        # Wrapped, since a caller's iterator may have a length, and so be false while it has more.
        self._audios: Iterator[Audio] | None = (audio for audio in audios)
        self._sample_rate = sample_rate
        self._reader = reader
        self._crew = reader.plan.model.crew
        self._stretches: deque[Stretch] = deque()
        self._current: Generator[Stretch, None, None] | None = None
        self._failure: Exception | None = None
        self._is_reading = self._is_closed = False
        self._thread: threading.Thread | None = None
        self._closing = threading.Lock()

    @property
    def is_spent(self) -> bool:
        return not (self._is_reading or self._stretches or self._audios or self._failure)

    def take(self) -> Stretch | None:
        """The next stretch, if it is ready. A failure is raised after all that came before it."""
        self.changed.clear()
        is_ready = self._stretches and (not (heard := self._stretches[0].heard) or heard.done())
        stretch = self._stretches.popleft() if is_ready else None
        if self._failure and not (stretch or self._stretches):
            raise self._failure
        # The next input may be slow to come, and a finished result must not wait for it.
        if not self._is_reading and self._has_room() and (self._current or not stretch):
            self._read_on()
        return stretch

    def close(self) -> None:
        self._is_closed = True
        # The caller may want its file back. Only a silent pipe takes as long as this.
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join(CLOSING_SECONDS)
        self._release()

    def _has_room(self) -> bool:
        held = self._stretches.copy()
        spans, inputs = sum(bool(s.heard) for s in held), sum(s.finished for s in held)
        return max(spans, inputs) < self._crew.appetite and not self._is_closed

    def _read_on(self) -> None:
        if self._audios and not self._current:
            try:
                audio, recording = next(self._audios), Recording(self._reader)
                self._current = self._cut(audio, recording)
                self._stretches.append(Stretch(recording))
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
                self._stretches.append(stretch := next(self._current))
                if stretch.finished:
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

    def _cut(self, audio: Audio, recording: Recording) -> Generator[Stretch, None, None]:
        plan = self._reader.plan
        cutter = SpanCutter(plan.model.family.span_seconds, SPAN_PAUSE)
        segmenter = Segmenter(cutter, VoiceDetector() if plan.options.vad else None)
        warnings: dict[str, None] = {}
        error = None

        def stretch(seconds: float, span: Span | None = None, finished: bool = False) -> Stretch:
            heard = self._crew.submit(self._reader, span) if span else None
            if heard:
                heard.add_done_callback(lambda _: self.changed.set())
            return Stretch(recording, seconds, heard, finished, tuple(warnings), error)

        try:
            with open_audio(audio, self._sample_rate, warnings.setdefault) as source:
                recording.expected_seconds = source.seconds
                recording.stated_seconds = 0 if source.is_guess else source.seconds or 0
                for block in source.blocks:
                    yield from (stretch(span.end, span) for span in segmenter.feed(block))
                    yield stretch(segmenter.settled_seconds)
        except AudioError as failure:
            error = failure
        yield from (stretch(span.end, span) for span in segmenter.finish())
        yield stretch(segmenter.seconds, finished=True)
