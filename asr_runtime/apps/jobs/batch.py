"""Transcribes the inputs that are due, beside any other runs on the same output folder."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import chain
from typing import Protocol

from asr_runtime.apps.jobs.inputs import Input
from asr_runtime.apps.jobs.interrupts import DeferredInterrupts
from asr_runtime.apps.jobs.job import Job, Outcome
from asr_runtime.apps.jobs.outputs import OutputFolder
from asr_runtime.apps.jobs.settings import Settings
from asr_runtime.audio.reading.inputs import Audio
from asr_runtime.errors import INPUT_FAILURES, AudioError, UnexpectedError, containing_faults
from asr_runtime.options import Options
from asr_runtime.pipeline.transcriber import Resumable, Transcribe, Transcriber
from asr_runtime.pipeline.transcription import Transcription, Update


class Observer(Protocol):
    def note(self, message: str) -> None: ...

    def begin(self, job: Job) -> None: ...

    def advance(self, job: Job, update: Update) -> None: ...

    def end(self, job: Job, outcome: Outcome) -> None:
        """However it ended, and once its text is saved. The job may have `notes` on that."""


class Treatment:
    """What is done with each input. The files that its options name are read only once."""

    def __init__(
        self, transcriber: Transcriber, options: Options, folder: OutputFolder | None
    ) -> None:
        self._transcriber, self._options, self._folder = transcriber, options, folder
        self._settings = Settings.of(transcriber, options, folder.limits) if folder else Settings()

    @cached_property
    def transcribe(self) -> Transcribe:
        return self._transcriber.for_options(self._options)

    def job(self, item: Input) -> Job:
        return Job(item, self._options, self._folder, self._settings)


class Batch:
    def __init__(self, treatment: Treatment, inputs: Sequence[Input], observer: Observer) -> None:
        """It finds what is `waiting`, for which it loads no model."""
        self._treatment, self._observer = treatment, observer
        self.done: list[str] = []
        self.failed: list[str] = []
        self.waiting = []
        for job in map(treatment.job, inputs):
            with closing(job):
                if job.is_new or not job.claim() or self._is_due(job):
                    self.waiting.append(job)

    def run(self) -> None:
        """Those that another run has are put off, and awaited with none in hand."""
        jobs = self.waiting
        while jobs := self._transcribe_free(jobs):
            self._observer.note(f"waiting for another run, which has {jobs[0].path}")
            with closing(jobs[0]) as job:
                job.claim(waits=True)

    def _transcribe_free(self, jobs: list[Job]) -> list[Job]:
        """They share one call, which keeps every worker busy. Gives the others."""
        others: list[Job] = []
        in_hand: deque[Job] = deque()

        def audios() -> Iterator[Audio | Resumable]:
            for job in jobs:
                in_hand.append(job)
                if not job.claim():
                    others.append(in_hand.pop())
                elif self._is_due(job):
                    yield job.audio()
                else:
                    in_hand.pop().close()

        try:
            for first in (rest := audios()):  # No model is loaded unless there is one.
                with closing(self._treatment.transcribe(chain([first], rest))) as call:
                    for transcription in call:
                        with closing(in_hand.popleft()) as job:
                            self._follow(job, transcription)
        finally:
            for job in in_hand:
                job.close()
        return others

    def _is_due(self, job: Job) -> bool:
        is_due = job.is_due()
        while job.notes:
            self._observer.note(job.notes.pop(0))
        return is_due

    def _follow(self, job: Job, transcription: Transcription) -> None:
        """Whatever stops it, the text so far is saved, and before any more is shown."""
        self._observer.begin(job)
        outcome = Outcome()
        try:
            with DeferredInterrupts() as interrupts:
                try:
                    with interrupts.allowed():
                        for update in job.follow(transcription):
                            self._observer.advance(job, update)
                        outcome.is_finished = True
                except AudioError as error:  # It names its file itself.
                    outcome.errors.append(str(error))
                except INPUT_FAILURES as error:
                    outcome.errors.append(f"{job.path}: {error}")
                finally:
                    try:
                        with containing_faults():
                            job.save(transcription, outcome)
                    except UnexpectedError as error:
                        outcome.errors.append(f"{job.path}: {error}")
        finally:
            (self.failed if outcome.errors else self.done).append(job.path)
            self._observer.end(job, outcome)
