"""Reads inputs and cuts them into spans on a thread, a bounded way ahead of the results."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future

from asr_runtime.audio.inputs import Audio
from asr_runtime.pipeline.chunks import Chunk, Submit
from asr_runtime.pipeline.fallback import FallbackDecoder
from asr_runtime.pipeline.result import SpanResult
from asr_runtime.pipeline.scheduler import Scheduler
from asr_runtime.vad.spans import Span

CLOSING_SECONDS = 0.2


class Prefetcher:
    """The caller's iterator is only ever advanced on the caller's thread."""

    def __init__(
        self,
        audios: Iterable[Audio],
        cut: Callable[[Audio, Submit], Generator[Chunk, None, None]],
        scheduler: Scheduler,
        decoder: FallbackDecoder,
    ) -> None:
        self.changed = threading.Event()  # Set whenever `take` may have something new.
        # Wrapped, since a caller's iterator may have a length, and so be false while it has more.
        self._audios: Iterator[Audio] | None = (audio for audio in audios)
        self._cut = cut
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
                self._current = self._cut(next(self._audios), self._submit)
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

    def _submit(self, span: Span) -> Future[list[SpanResult]]:
        results = self._scheduler.submit(self._decoder, span)
        results.add_done_callback(lambda _: self.changed.set())
        return results
