"""`transcribe` on files and folders."""

from __future__ import annotations

import argparse
import dataclasses
import os
import sys
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

from asr_runtime.audio.inputs import no_such_file
from asr_runtime.cli import arguments
from asr_runtime.cli.inputs import STANDARD_INPUT, Input, find_inputs
from asr_runtime.cli.outputs import open_outputs
from asr_runtime.cli.screen import Screen
from asr_runtime.cli.shell import FAILED, say
from asr_runtime.errors import AsrError, ModelError, OptionError
from asr_runtime.pipeline.builder import TranscriptBuilder
from asr_runtime.pipeline.config import DecodeConfig
from asr_runtime.pipeline.files import Update, transcribe_files
from asr_runtime.pipeline.scheduler import Scheduler
from asr_runtime.speakers.models import SpeakerModels
from asr_runtime.transcript.writers import STREAMED_FORMATS
from asr_runtime.transcript.writers.text import one_line

if TYPE_CHECKING:
    from asr_runtime.speakers.diarization import DiarizationConfig


def transcribe_inputs(flags: argparse.Namespace) -> int:
    options = arguments.decoding_options(flags)
    choice = arguments.model_choice(flags, flags.model)
    inputs = [_checked(item) for item in find_inputs(flags.audio)]
    if len(inputs) > 1 and flags.output_file:
        raise OptionError(f"-O takes one input, not {len(inputs)}; use -o FOLDER for several")
    if len(inputs) > 1 and not flags.output_dir and flags.format[0] not in STREAMED_FORMATS:
        raise OptionError(f"several inputs in {flags.format[0]} need a folder: add -o FOLDER")
    queue = InputQueue(flags, inputs)
    if queue.waiting:
        # First, so that a missing extra or a bad sample is reported before a long download.
        models = SpeakerModels(choice.speaker_model, choice.cores)
        speakers = models.configure(flags.speaker_options)
        choice.is_brief = len(queue.waiting) == 1
        scheduler = Scheduler(choice.load())
        config = arguments.config_for_output(flags, scheduler.info, options)
        queue.transcribe(scheduler, config, speakers)
    return queue.summarise()


def _checked(item: Input) -> Input:
    """A mistyped name is reported before a model is downloaded for it."""
    if item.path == STANDARD_INPUT and sys.stdin.isatty():
        raise OptionError("standard input is a terminal; pipe audio in, or name a file")
    if item.path == STANDARD_INPUT or os.path.exists(item.path):
        return item
    return item._replace(problem=f"cannot read {item.path}: {no_such_file(item.path)}")


class InputQueue:
    def __init__(self, flags: argparse.Namespace, inputs: list[Input]) -> None:
        self._count = len(inputs)
        self._failed = [item.path for item in inputs if item.problem]
        for problem in filter(None, (item.problem for item in inputs)):
            say(f"error: {problem}")
        self.waiting = [item for item in inputs if not item.problem]
        self._selection = flags.selection
        self._folder = open_outputs(flags, [i.path for i in inputs]) if self.waiting else None
        if self._folder:
            self.waiting = [item for item in self.waiting if self._folder.missing(item.stem)]
        self._skipped = self._count - len(self._failed) - len(self.waiting)
        shown = "txt" if self._folder else flags.format[0]
        self._screen = Screen(shown, flags.limits, is_only_output=not self._folder)

    def transcribe(
        self, scheduler: Scheduler, config: DecodeConfig, speakers: DiarizationConfig | None
    ) -> None:
        audios = [sys.stdin.buffer if i.path == STANDARD_INPUT else i.path for i in self.waiting]
        updates = transcribe_files(scheduler, config, audios, self._selection, speakers=speakers)
        with self._screen, closing(updates):
            for number, item in enumerate(self.waiting, 1):
                label = os.path.basename(item.path)
                if self._count == 1:
                    self._screen.begin(label, None)
                else:
                    heading = ("\n" if number > 1 else "") + f"==> {one_line(item.path)} <=="
                    self._screen.begin(f"{number}/{len(self.waiting)} {label}", heading)
                self._follow(item, updates)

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

    def _follow(self, item: Input, updates: Iterator[Update]) -> None:
        """Show one input's updates. Whatever stops them, the text so far is kept."""
        builder, _, finished = next(updates)
        try:
            while not finished:
                self._screen.progress(builder.done_seconds, builder.expected_seconds)
                _, segments, finished = next(updates)
                for segment in segments:
                    self._screen.segment(segment, _file(item))
        finally:
            self._conclude(item, builder, finished=finished and not builder.error)

    def _conclude(self, item: Input, builder: TranscriptBuilder, *, finished: bool) -> None:
        transcript = builder.transcript
        errors = [builder.error] if builder.error else []
        if isinstance(builder.error, ModelError):  # An AudioError names its file itself.
            errors = [ModelError(f"{item.path}: {builder.error}")]
        written = []
        if not finished:
            start, end = self._selection.start, transcript.duration
            done = f"{start:.1f} to {end:.1f} s" if start else f"the first {end:.1f} s"
            note = f"unfinished: only {done} were transcribed"
            transcript = dataclasses.replace(transcript, warnings=(*transcript.warnings, note))
        if finished or transcript.segments:
            if self._folder:
                try:
                    written = self._folder.write(
                        item.stem, transcript, _file(item), finished=finished
                    )
                except AsrError as error:
                    errors.append(error)
            self._screen.end(transcript, _file(item))
            for warning in transcript.warnings:
                self._screen.say(f"warning: {item.path}: {warning}")
        if finished and not transcript.segments:
            self._screen.say(f"{item.path}: no speech was found")
        if written and (not finished or self._count == 1):
            self._screen.say(f"wrote {', '.join(map(str, written))}")
        for failure in errors:
            self._screen.say(f"error: {failure}")
        if errors:
            self._failed.append(item.path)


def _file(item: Input) -> str | None:
    return None if item.path == STANDARD_INPUT else item.path
