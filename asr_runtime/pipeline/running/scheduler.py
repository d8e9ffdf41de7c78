"""Shares the cores among the spans of all calls.

A lone span gets every core, and so comes back soonest. Given a backlog, one single-threaded worker
for each core gets more done, since no core ever waits for another. A session's threads are fixed,
so changing between the two loads the graphs again; keeping both would hold the weights twice.
While a live stream is open, the model is never narrowed, and is widened only once files are done.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from typing import Any, TypeVar, cast

from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import SpeechModel
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.running.loaded import LoadedModels
from asr_runtime.pipeline.running.priority import Priority
from asr_runtime.pipeline.running.sharing import MOST_SHARERS, encoded_together, shared_model
from asr_runtime.pipeline.running.worker import Hear, Job, Revision, SpanJob, Worker

Result = TypeVar("Result")

# By then, running lone spans on one core has cost about as much as loading the graphs again.
LONE_SPANS_TO_WIDEN = 3


class Scheduler:
    """Its threads last only while there is work."""

    def __init__(self, models: LoadedModels) -> None:
        self.models = models
        self._lock = threading.Lock()
        self._waiting: dict[int, deque[Job]] = {}  # For each call, in the order of their turns.
        self._working = self._lone_spans = 0
        self._queued_seconds = 0.0  # Of the spans taken since it was last idle.
        self._streams: list[None] = []  # Changed without the lock, since the collector may do it.
        self.priority = Priority()

    def hear(self, ensemble: Ensemble, hear: Hear, span: Span) -> Future[Any]:
        self._submit(job := SpanJob(ensemble, hear, span, Future()))
        return job.result

    def revise(self, ensemble: Ensemble, work: Callable[[Ensemble], Result]) -> Future[Result]:
        """It goes before its call's spans, since their text waits for it."""
        self._submit(job := Revision(ensemble, work, Future()))
        return job.result

    def current_model(self, name: str) -> SpeechModel:
        """For live audio, which cannot queue, and so runs on its caller's thread."""
        with self._lock:
            self._note_demand()
        return self.models.model(name)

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
        if self.models.threads == 1 or self._backlog <= self.models.cores or self._streams:
            return False
        leads = (jobs[0].ensemble.plan.lead.info for jobs in self._waiting.values())
        return self._queued_seconds >= max(info.seconds_before_reload for info in leads)

    def _submit(self, job: Job) -> None:
        with self._lock:
            jobs = self._waiting.setdefault(id(job.ensemble.plan), deque())
            jobs.insert(0 if isinstance(job, Revision) else len(jobs), job)
            self._note_demand()
            self._start_workers()

    def _note_demand(self) -> None:
        self._lone_spans = 0 if self._working else self._lone_spans + 1
        if self._lone_spans:
            self._queued_seconds = 0.0
        if self._lone_spans >= LONE_SPANS_TO_WIDEN:
            self.models.is_narrow = False

    def _start_workers(self) -> None:
        if self._should_narrow and not self._working:
            self.models.is_narrow = True
        room = self.models.cores // self.models.threads - self._working
        for _ in range(min(room, self._backlog)):
            threading.Thread(target=self._work, name="asr-runtime-worker").start()
            self._working += 1

    def _work(self) -> None:
        try:
            with closing(Worker(self.models.model)) as worker:
                while (job := self._take() if worker.has_room else None) or worker.is_busy:
                    for each in self._with_company(job) if job else ():
                        worker.begin(each, expects_more=bool(self._waiting))
                    worker.step()
        finally:
            with self._lock:
                self._working -= 1
                self._start_workers()

    def _with_company(self, job: Job) -> Sequence[Job]:
        jobs, name = [job], shared_model(job)
        while name and len(jobs) < MOST_SHARERS and (other := self._take(sharing=name)):
            jobs.append(other)
        if len(jobs) == 1:
            return jobs
        return encoded_together(cast(list[SpanJob], jobs), self.models.model)

    def _take(self, sharing: str | None = None) -> Job | None:
        """Calls take turns, so that a long recording does not hold up a short one."""
        with self._lock:
            if not self._waiting or self._should_narrow:
                return None
            call = next(iter(self._waiting))
            if sharing and shared_model(self._waiting[call][0]) != sharing:
                return None
            jobs = self._waiting.pop(call)
            job = jobs.popleft()
            self._queued_seconds += job.span.seconds if isinstance(job, SpanJob) else 0.0
            if jobs:
                self._waiting[call] = jobs
            return job
