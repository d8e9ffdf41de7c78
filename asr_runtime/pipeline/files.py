"""Runs inputs through reading, cutting and recognition as one stream, with results in order."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from asr_runtime.audio.inputs import Audio
from asr_runtime.errors import ModelError
from asr_runtime.pipeline.assembler import Assembler
from asr_runtime.pipeline.builder import TranscriptBuilder
from asr_runtime.pipeline.chunks import Chunk, Submit, cut_into_chunks
from asr_runtime.pipeline.config import DecodeConfig
from asr_runtime.pipeline.fallback import FallbackDecoder
from asr_runtime.pipeline.prefetcher import Prefetcher
from asr_runtime.pipeline.scheduler import Scheduler
from asr_runtime.selection import EVERYTHING, Selection
from asr_runtime.tensors import SAMPLE_RATE
from asr_runtime.transcript import Cancelled, Segment

if TYPE_CHECKING:
    from asr_runtime.speakers.diarization import DiarizationConfig

Progress: TypeAlias = Callable[[float, float], object]

POLL_SECONDS = 0.05


class Update(NamedTuple):
    builder: TranscriptBuilder
    segments: list[Segment]
    finished: bool


class _Abandoned(Exception):
    pass


def transcribe_files(
    scheduler: Scheduler,
    config: DecodeConfig,
    audios: Iterable[Audio],
    selection: Selection = EVERYTHING,
    sample_rate: float = SAMPLE_RATE,
    cancel: threading.Event | None = None,
    progress: Progress | None = None,
    speakers: DiarizationConfig | None = None,
) -> Generator[Update, None, None]:
    """Each input begins with an empty update. One that fails ends with `error` set.

    Other threads do the work while the caller's waits. So Ctrl-C and `cancel` take effect at once,
    and never inside an audio decoder's callback, where they would pass for the end of the file.
    """
    is_closed = False
    numbers, number, failed = itertools.count(1), 0, 0  # Inputs are counted from 1.

    def check() -> None:
        if is_closed or (cancel and cancel.is_set()):
            raise _Abandoned

    def between_steps() -> None:
        scheduler.priority.give_way()
        check()

    def cut(audio: Audio, submit: Submit) -> Generator[Chunk, None, None]:
        own = next(numbers)
        diarization = speakers.begin(selection.start) if speakers else None
        chunks = cut_into_chunks(audio, sample_rate, selection, config, submit, diarization)
        with closing(diarization) if diarization else nullcontext(), closing(chunks):
            try:
                for chunk in chunks:
                    is_last = chunk.finished or own == failed
                    yield replace(chunk, diarization=diarization, finished=is_last)
                    if is_last:
                        break
            except ModelError as error:
                yield Chunk(0.0, finished=True, error=error)

    decoder = FallbackDecoder(config, scheduler.current_model, between_steps)
    assembler = Assembler(decoder, selection.start, selection.end)
    with closing(Prefetcher(audios, cut, scheduler, decoder)) as prefetcher:
        try:
            while not prefetcher.is_spent:
                check()
                builder = assembler.builder
                if not (chunk := prefetcher.take()):
                    prefetcher.changed.wait(POLL_SECONDS)
                elif chunk.seconds is None:
                    number += 1
                    yield Update(builder, [], False)
                elif number != failed:
                    try:
                        segments = assembler.add(chunk)
                    except ModelError as error:
                        builder.error, segments, failed = error, [], number
                    if progress and not builder.error:
                        # Where a header gives no length, or too short a one, the total grows.
                        expected = 0.0 if chunk.finished else builder.expected_seconds or 0.0
                        progress(builder.done_seconds, max(builder.done_seconds, expected))
                        check()
                    yield Update(builder, segments, finished := chunk.finished or number == failed)
                    if finished:
                        assembler = Assembler(decoder, selection.start, selection.end)
        except _Abandoned:
            raise Cancelled(assembler.builder.transcript) from None
        finally:
            is_closed = True
