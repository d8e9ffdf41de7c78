"""`transcribe` on files and folders."""

import argparse
import dataclasses
import os
import sys
from contextlib import ExitStack, closing
from itertools import groupby
from operator import attrgetter

from asr_runtime.apps.cli import arguments
from asr_runtime.apps.cli.screen import Screen
from asr_runtime.apps.cli.shell import FAILED, say
from asr_runtime.apps.jobs.inputs import STANDARD_INPUT, Input, find_inputs
from asr_runtime.apps.jobs.interrupts import DeferredInterrupts, outlive_terminal
from asr_runtime.apps.jobs.job import Job, SeamMismatch
from asr_runtime.apps.jobs.outputs import open_outputs
from asr_runtime.apps.jobs.settings import Settings
from asr_runtime.audio.reading.inputs import no_such_file
from asr_runtime.errors import (
    INPUT_FAILURES,
    AudioError,
    OptionError,
    UnexpectedError,
    containing_faults,
)
from asr_runtime.options import Options
from asr_runtime.pipeline.transcriber import Transcriber, Transcription, Transcriptions
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers import STREAMED_FORMATS
from asr_runtime.transcript.writers.text import one_line


def transcribe_inputs(flags: argparse.Namespace, options: Options) -> int:
    transcriber = arguments.transcriber(flags, flags.model)
    inputs = [_checked(item) for item in find_inputs(flags.audio)]
    if len(inputs) > 1 and flags.output_file:
        raise OptionError(f"-O takes one input, not {len(inputs)}; use -o FOLDER for several")
    if len(inputs) > 1 and not flags.output_dir and flags.format[0] not in STREAMED_FORMATS:
        raise OptionError(f"several inputs in {flags.format[0]} need a folder: add -o FOLDER")
    if (queue := InputQueue(flags, inputs, options, transcriber)).waiting:
        transcriber.choice.is_brief = len(queue.waiting) == 1
        queue.transcribe()
    return queue.summarise()


def _checked(item: Input) -> Input:
    """A mistyped name is reported before a model is downloaded for it."""
    if item.path == STANDARD_INPUT and sys.stdin.isatty():
        raise OptionError("standard input is a terminal; pipe audio in, or name a file")
    if item.path == STANDARD_INPUT or os.path.exists(item.path):
        return item
    return item._replace(problem=f"cannot read {item.path}: {no_such_file(item.path)}")


class InputQueue:
    def __init__(
        self,
        flags: argparse.Namespace,
        inputs: list[Input],
        options: Options,
        transcriber: Transcriber,
    ) -> None:
        self._transcriber = transcriber
        self._count, self._begun = len(inputs), 0
        self._failed = [item.path for item in inputs if item.problem]
        for problem in filter(None, (item.problem for item in inputs)):
            say(f"error: {problem}")
        readable = [item for item in inputs if not item.problem]
        self._options = options
        self._folder = open_outputs(flags, [i.path for i in inputs]) if readable else None
        settings = Settings.of(flags, options, transcriber.can_have) if self._folder else Settings()
        jobs = (Job(item, options, self._folder, settings) for item in readable)
        self.waiting = [job for job in jobs if job.is_due(say)]
        self._skipped = len(readable) - len(self.waiting)
        shown = "txt" if self._folder else flags.format[0]
        self._screen = Screen(shown, flags.limits, is_only_output=not self._folder)

    def transcribe(self) -> None:
        # What feeds a pipe would die with the terminal, and that would pass for the audio's end.
        if self._folder and all(job.recording.is_file for job in self.waiting):
            outlive_terminal()
        with ExitStack() as screen:
            # Those that start at the same time share a call, and so keep every worker busy.
            for start, group in groupby(self.waiting, attrgetter("start")):
                jobs = list(group)
                with closing(self._call(jobs, start)) as transcriptions:
                    if jobs[0] is self.waiting[0]:  # Only now that the model has loaded.
                        screen.enter_context(self._screen)
                    for job in jobs:
                        self._begin(job)
                        self._transcribe_one(job, next(transcriptions))

    def summarise(self) -> int:
        done = self._count - self._skipped - len(self._failed)
        if self._count > 1 or self._skipped:
            parts = [f"{done} transcribed"]
            if self._skipped:
                parts.append(
                    f"{self._skipped} skipped as already finished (--overwrite redoes them)"
                )
            if self._failed:
                parts.append(f"{len(self._failed)} failed: {', '.join(self._failed)}")
            say(", ".join(parts))
        return FAILED if self._failed else 0

    def _call(self, jobs: list[Job], start: float) -> Transcriptions:
        options = dataclasses.replace(self._options, start=start)
        return self._transcriber.transcribe(map(Job.audio, jobs), options)

    def _begin(self, job: Job) -> None:
        self._begun += 1
        label = os.path.basename(job.path)
        if self._count == 1:
            self._screen.begin(label, None)
        else:
            heading = ("\n" if self._begun > 1 else "") + f"==> {one_line(job.path)} <=="
            self._screen.begin(f"{self._begun}/{len(self.waiting)} {label}", heading)

    def _transcribe_one(self, job: Job, transcription: Transcription) -> None:
        if job.start != self._options.start:
            self._screen.say(f"{job.path}: resuming at {job.start:.1f} s")
        try:
            self._follow(job, transcription)
        except SeamMismatch:
            self._screen.say(f"{job.path}: it does not join up there, so it starts again")
            job.start_again()
            with closing(self._call([job], job.start)) as transcriptions:
                self._follow(job, next(transcriptions))

    def _follow(self, job: Job, transcription: Transcription) -> None:
        """Whatever stops it, the text so far is saved, and before any more is shown."""
        errors: list[object] = []
        finished, transcript = False, None
        try:
            with DeferredInterrupts() as interrupts:
                try:
                    with interrupts.allowed():
                        for update in job.follow(transcription):
                            self._screen.progress(update.done, update.expected)
                            for segment in update.segments:
                                self._screen.segment(segment, job.file)
                        finished = True
                except AudioError as error:  # It names its file itself.
                    errors.append(error)
                except INPUT_FAILURES as error:
                    errors.append(f"{job.path}: {error}")
                finally:
                    try:
                        with containing_faults():
                            transcript = job.transcript(transcription, finished=finished)
                            errors += job.save(transcription, transcript, finished=finished)
                    except UnexpectedError as error:
                        errors.append(f"{job.path}: {error}")
        finally:
            self._report(job, transcript, errors, finished=finished)

    def _report(
        self, job: Job, transcript: Transcript | None, errors: list[object], *, finished: bool
    ) -> None:
        if transcript:
            self._screen.end(transcript, job.file)
            for warning in transcript.warnings:
                self._screen.say(f"warning: {job.path}: {warning}")
            if not transcript.segments:
                self._screen.say(f"{job.path}: no speech was found")
        job.tell(self._screen.say)
        if job.written and (not finished or (self._count == 1 and not errors)):
            self._screen.say(f"wrote {', '.join(map(str, job.written))}")
        for failure in errors:
            self._screen.say(f"error: {failure}")
        if errors:
            self._failed.append(job.path)
