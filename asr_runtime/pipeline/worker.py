"""One thread's spans. Where the model can batch, their first attempts step together."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import NamedTuple, cast

from asr_runtime.model import Attempt, Batch, BatchedSpan, BatchingModel, SpeechModel
from asr_runtime.pipeline.fallback import FallbackDecoder
from asr_runtime.pipeline.language import detect_language
from asr_runtime.pipeline.no_speech import cannot_be_speech
from asr_runtime.pipeline.result import SpanResult
from asr_runtime.vad.level import levelled
from asr_runtime.vad.spans import Span


class Job(NamedTuple):
    decoder: FallbackDecoder
    span: Span
    results: Future[list[SpanResult]]


class _Row(NamedTuple):
    job: Job
    encoded: BatchedSpan
    detected: SpanResult
    attempt: Future[Attempt]


class Worker:
    """Whatever goes wrong is given to the jobs that it concerns, and never raised."""

    def __init__(self, model: SpeechModel) -> None:
        self._model = model
        self._batch: Batch | None = None
        self._rows: list[_Row] = []
        self._leases = ExitStack()

    @property
    def is_busy(self) -> bool:
        return bool(self._rows)

    @property
    def has_room(self) -> bool:
        return len(self._rows) < self._model.info.batch_size

    def begin(self, job: Job, *, expects_more: bool) -> None:
        decoder = replace(job.decoder, model=lambda: self._model)
        has_company = self._model.info.batch_size > 1 and (expects_more or self.is_busy)
        is_plain = decoder.config.options.beam_size == 1 and not decoder.config.has_hints
        with _failing(job):
            decoder.check()
            if has_company and is_plain and not cannot_be_speech(job.span):
                self._join_batch(job._replace(decoder=decoder))
            else:
                job.results.set_result(decoder.decode_span(job.span))

    def step(self) -> None:
        """Finish the rows whose search has ended, and advance the others."""
        for row in self._rows[::-1]:
            job, encoded, detected, attempt = row
            with _failing(job):
                job.decoder.check()
                if attempt.done():  # Fallbacks are rare, so the other rows wait for them.
                    first = job.decoder.judge(detected, attempt.result(), encoded)
                    job.results.set_result(job.decoder.decode_span(job.span, first))
            if job.results.done():
                encoded.close()
                self._rows = [other for other in self._rows if other is not row]
        if self._batch and self._rows:
            with _failing(*(row.job for row in self._rows)):
                self._batch.step()

    def close(self) -> None:
        self._leases.close()

    def _join_batch(self, job: Job) -> None:
        config, span = job.decoder.config, job.decoder.with_edges(job.span)
        if self._batch is None:
            self._batch = self._leases.enter_context(cast(BatchingModel, self._model).start_batch())
        encoded = self._batch.encode(levelled(span), exact=config.options.exact_window)
        try:
            detected = detect_language(encoded, span, config.given_language, config.languages)
            attempt = encoded.begin(job.decoder.request(detected.language))
        except Exception:
            encoded.close()
            raise
        self._rows.append(_Row(job, encoded, detected, attempt))


@contextmanager
def _failing(*jobs: Job) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        for job in jobs:
            if not job.results.done():
                job.results.set_exception(error)
