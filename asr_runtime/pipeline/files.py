"""Runs inputs through reading, cutting and recognition as one stream, with results in order."""

import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import NamedTuple, TypeAlias

from asr_runtime.audio.inputs import Audio
from asr_runtime.pipeline.builder import TranscriptBuilder
from asr_runtime.pipeline.config import DecodeConfig
from asr_runtime.pipeline.fallback import FallbackDecoder
from asr_runtime.pipeline.language import LanguageTracker
from asr_runtime.pipeline.prefetcher import Chunk, Prefetcher
from asr_runtime.pipeline.scheduler import Scheduler
from asr_runtime.tensors import SAMPLE_RATE
from asr_runtime.transcript import Cancelled, Segment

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
    sample_rate: float = SAMPLE_RATE,
    cancel: threading.Event | None = None,
    progress: Progress | None = None,
) -> Generator[Update, None, None]:
    """Each input begins with an empty update. One that cannot be read ends with `error` set.

    Other threads do the work while the caller's waits. So Ctrl-C and `cancel` take effect at once,
    and never inside an audio decoder's callback, where they would pass for the end of the file.
    """
    is_closed = False

    def check() -> None:
        if is_closed or (cancel and cancel.is_set()):
            raise _Abandoned

    decoder = FallbackDecoder(config, scheduler.current_model, check)
    builder, tracker = TranscriptBuilder(config.given_language, config.warnings), LanguageTracker()
    with closing(Prefetcher(audios, sample_rate, scheduler, decoder)) as prefetcher:
        try:
            while not prefetcher.is_spent:
                check()
                if not (chunk := prefetcher.take()):
                    prefetcher.changed.wait(POLL_SECONDS)
                elif chunk.seconds is None:
                    yield Update(builder, [], False)
                else:
                    segments = _add_chunk(chunk, builder, tracker, decoder)
                    builder.seconds = max(builder.seconds, chunk.seconds)
                    if progress and not builder.error:
                        # Where a header gives no length, or too short a one, the total grows.
                        expected = 0.0 if chunk.finished else builder.expected_seconds or 0.0
                        progress(builder.seconds, max(builder.seconds, expected))
                    yield Update(builder, segments, chunk.finished)
                    if chunk.finished:
                        builder = TranscriptBuilder(config.given_language, config.warnings)
                        tracker = LanguageTracker()
        except _Abandoned:
            raise Cancelled(builder.transcript) from None
        finally:
            is_closed = True


def _add_chunk(
    chunk: Chunk, builder: TranscriptBuilder, tracker: LanguageTracker, decoder: FallbackDecoder
) -> list[Segment]:
    """Give the builder the spans whose language is now decided, and return their segments."""
    builder.source, builder.error, added = chunk.source, chunk.error, []
    builder.warn(chunk.warnings)
    results = chunk.results.result() if chunk.results else []
    decided = [pair for result in results for pair in tracker.add(result)]
    for found, language in decided + (tracker.finish() if chunk.finished else []):
        result = decoder.in_language(found, language)
        added += (segments := result.segments(with_words=decoder.config.options.word_timestamps))
        probability = result.language_probs.get(language or "", 0.0)
        builder.add(segments, result.span.speech_seconds, probability)
        builder.warn(result.warnings())
        builder.seconds = max(builder.seconds, result.span.end)
    return added
