"""Shares a model's cores among the spans of all its calls.

A lone span gets every core, and so comes back soonest. Given a backlog, one single-threaded worker
for each core gets more done, since no core ever waits for another. A session's threads are fixed,
so changing between the two loads the graphs again; keeping both would hold the weights twice.
While a live stream is open, the model is never narrowed, and is widened only once files are done.
"""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress

from asr_runtime.model import SpeechModel
from asr_runtime.pipeline.fallback import FallbackDecoder
from asr_runtime.pipeline.priority import Priority
from asr_runtime.pipeline.result import SpanResult
from asr_runtime.pipeline.worker import Job, Worker
from asr_runtime.sessions.pool import give_back_freed_memory
from asr_runtime.tensors import SAMPLE_RATE
from asr_runtime.vad.spans import Span

# By then, running lone spans on one core has cost about as much as loading the graphs again.
LONE_SPANS_TO_WIDEN = 3


class Scheduler:
    """Its threads last only while there is work."""

    def __init__(self, model: SpeechModel) -> None:
        self.model = model
        self.info = info = model.info
        self.lookahead = info.cores * (info.batch_size + 1)  # How many spans keep every row filled.
        self._size = self._threads = self._loaded_threads = info.cores
        self._lock, self._loading = threading.Lock(), threading.Lock()
        self._waiting: dict[int, deque[Job]] = {}  # For each call, in the order of their turns.
        self._working = self._lone_spans = 0
        self._queued_seconds = 0.0  # Of the spans taken since it was last idle.
        self._streams: list[None] = []  # Changed without the lock, since the collector may do it.
        self.priority = Priority()

    def submit(self, decoder: FallbackDecoder, span: Span) -> Future[list[SpanResult]]:
        job = Job(decoder, span, Future())
        with self._lock:
            self._waiting.setdefault(id(decoder), deque()).append(job)
            self._note_demand()
            self._start_workers()
        return job.results

    def current_model(self) -> SpeechModel:
        """For work on the caller's own thread, such as live audio, which cannot queue."""
        with self._lock:
            self._note_demand()
        return self._fitting_model()

    @contextmanager
    def serving_live(self) -> Iterator[None]:
        self._streams.append(None)
        try:
            yield
        finally:
            self._streams.pop()

    @property
    def _backlog(self) -> int:
        return sum(map(len, self._waiting.values()))

    @property
    def _should_narrow(self) -> bool:
        is_busy = self._queued_seconds >= self.info.seconds_before_reload
        return self._threads > 1 and is_busy and self._backlog > self._size and not self._streams

    def _note_demand(self) -> None:
        self._lone_spans = 0 if self._working else self._lone_spans + 1
        if self._lone_spans:
            self._queued_seconds = 0.0
        if self._lone_spans >= LONE_SPANS_TO_WIDEN:
            self._threads = self._size

    def _start_workers(self) -> None:
        if self._should_narrow and not self._working:
            self._threads = 1
        for _ in range(min(self._size // self._threads - self._working, self._backlog)):
            threading.Thread(target=self._work, name="asr-runtime-worker").start()
            self._working += 1

    def _fitting_model(self) -> SpeechModel:
        with self._loading:
            if (threads := self._threads) != self._loaded_threads:
                with suppress(Exception):  # If its files have gone or changed, keep what is loaded.
                    self.model = self.model.with_threads(threads)
                self._loaded_threads = threads
                give_back_freed_memory()
            return self.model

    def _work(self) -> None:
        try:
            with closing(Worker(self._fitting_model())) as worker:
                while (job := self._take() if worker.has_room else None) or worker.is_busy:
                    if job:
                        worker.begin(job, expects_more=bool(self._waiting))
                    worker.step()
        finally:
            with self._lock:
                self._working -= 1
                self._start_workers()

    def _take(self) -> Job | None:
        """Calls take turns, so that a long recording does not hold up a short one."""
        with self._lock:
            if not self._waiting or self._should_narrow:
                return None
            call = next(iter(self._waiting))
            jobs = self._waiting.pop(call)
            job = jobs.popleft()
            self._queued_seconds += len(job.span.samples) / SAMPLE_RATE
            if jobs:
                self._waiting[call] = jobs
            return job
