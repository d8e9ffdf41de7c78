"""One thread's spans. Where the model can batch, their first attempts step together."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, TypeAlias, cast

from asr_runtime.decoding.decoder import SpanDecoder
from asr_runtime.decoding.no_speech import cannot_be_speech
from asr_runtime.decoding.result import SpanResult
from asr_runtime.model import Attempt, Batch, BatchedSpan, BatchingModel, SpeechModel
from asr_runtime.vad.spans import Span


class SpanJob(NamedTuple):
    decoder: SpanDecoder
    span: Span
    result: Future[list[SpanResult]]


class Revision(NamedTuple):
    decoder: SpanDecoder
    work: Callable[[SpanDecoder], object]
    result: Future[Any]


Job: TypeAlias = SpanJob | Revision


class _Row(NamedTuple):
    job: SpanJob
    encoded: BatchedSpan
    detected: SpanResult
    attempt: Future[Attempt]


class Worker:
    """Whatever goes wrong is given to the jobs that it concerns, and never raised."""

    def __init__(self, model: Callable[[], SpeechModel]) -> None:
        self._model = cache(model)  # Its batch is of one model, so it keeps the first.
        self._batch: Batch | None = None
        self._rows: list[_Row] = []
        self._leases = ExitStack()

    @property
    def is_busy(self) -> bool:
        return bool(self._rows)

    @property
    def has_room(self) -> bool:
        return not self._rows or len(self._rows) < self._model().info.batch_size

    def begin(self, job: Job, *, expects_more: bool) -> None:
        decoder, config = replace(job.decoder, model=self._model), job.decoder.config
        has_company = config.info.batch_size > 1 and (expects_more or self.is_busy)
        can_batch = has_company and config.options.beam_size == 1 and not config.has_hints
        with _failing(job):
            decoder.check()
            match job:
                case Revision(work=work):
                    job.result.set_result(work(decoder))
                case SpanJob(span=span) if can_batch and not cannot_be_speech(span):
                    self._join_batch(job._replace(decoder=decoder))
                case SpanJob(span=span):
                    job.result.set_result(decoder.decode_span(span))

    def step(self) -> None:
        """Finish the rows whose search has ended, and advance the others."""
        for row in self._rows[::-1]:
            job, encoded, detected, attempt = row
            with _failing(job):
                job.decoder.check()
                if attempt.done():  # Fallbacks are rare, so the other rows wait for them.
                    first = job.decoder.judge(detected, attempt.result(), encoded)
                    job.result.set_result(job.decoder.decode_span(job.span, first))
            if job.result.done():
                encoded.close()
                self._rows = [other for other in self._rows if other is not row]
        if self._batch and self._rows:
            with _failing(*(row.job for row in self._rows)):
                self._batch.step()

    def close(self) -> None:
        self._leases.close()
        self._batch = None
        self._model.cache_clear()  # The next worker may load the model again.

    def _join_batch(self, job: SpanJob) -> None:
        decoder, config = job.decoder, job.decoder.config
        if self._batch is None:
            model = cast(BatchingModel, self._model())
            self._batch = self._leases.enter_context(model.start_batch())
        span = decoder.with_edges(job.span)
        encoded = self._batch.encode(decoder.level(span), exact=config.options.exact_window)
        try:
            detected, request = decoder.open(encoded, span, config.given_language)
            self._rows.append(_Row(job, encoded, detected, encoded.begin(request)))
        except Exception:
            encoded.close()
            raise


@contextmanager
def _failing(*jobs: Job) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        for job in jobs:
            if not job.result.done():
                job.result.set_exception(error)
