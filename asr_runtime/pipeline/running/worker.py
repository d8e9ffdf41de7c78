"""One thread's spans. Where the model can batch, their first attempts step together."""

import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias, cast

from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import (
    Attempt,
    Batch,
    BatchedSpan,
    BatchingModel,
    DecodeRequest,
    ModelInfo,
    SpeechModel,
)
from asr_runtime.pipeline.decoding.answers import RememberedSpan
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.decoding.no_speech import cannot_be_speech
from asr_runtime.pipeline.decoding.result import SpanResult

Hear: TypeAlias = Callable[[Ensemble, Span], object]  # What a call does with each span.


class SpanJob(NamedTuple):
    ensemble: Ensemble
    hear: Hear
    span: Span
    result: Future[Any]


class Revision(NamedTuple):
    ensemble: Ensemble
    work: Callable[[Ensemble], object]
    result: Future[Any]


Job: TypeAlias = SpanJob | Revision


class _Row(NamedTuple):
    job: SpanJob
    encoded: BatchedSpan
    detected: SpanResult
    attempt: Future[Attempt]

    @property
    def lead(self) -> ModelInfo:
        return self.job.ensemble.plan.lead.info


class _RememberedRow(RememberedSpan):
    def begin(self, request: DecodeRequest) -> Future[Attempt]:
        row = weakref.proxy(self)  # A cycle would keep the weights after they are let go of.

        def keep(search: Future[Attempt]) -> None:
            if not search.exception():
                row.keep(request, search.result())

        if self.knows(request):
            attempt: Future[Attempt] = Future()
            attempt.set_result(self.decode(request))
        else:
            attempt = cast(BatchedSpan, self.encoded).begin(request)
            attempt.add_done_callback(keep)
        return attempt


class Worker:
    """Whatever goes wrong is given to the jobs that it concerns, and never raised."""

    def __init__(self, model: Callable[[str], SpeechModel]) -> None:
        self._model = cache(model)  # A batch is of one model, so it keeps the first of each name.
        self._batches: dict[str, Batch] = {}
        self._rows: list[_Row] = []
        self._leases = ExitStack()

    @property
    def is_busy(self) -> bool:
        return bool(self._rows)

    @property
    def has_room(self) -> bool:
        return all(len(self._rows) < row.lead.batch_size for row in self._rows)

    def begin(self, job: Job, *, expects_more: bool) -> None:
        ensemble, config = replace(job.ensemble, model=self._model), job.ensemble.plan.lead
        has_company = config.info.batch_size > 1 and (expects_more or self.is_busy)
        can_batch = has_company and config.options.beam_size == 1 and not config.has_hints
        with _failing(job):
            ensemble.check()
            match job:
                case Revision(work=work):
                    job.result.set_result(work(ensemble))
                case SpanJob(hear=Ensemble.decode_span) if can_batch and not cannot_be_speech(
                    job.span
                ):
                    self._join_batch(job._replace(ensemble=ensemble))
                case SpanJob(hear=hear, span=span):
                    job.result.set_result(hear(ensemble, span))

    def step(self) -> None:
        """Finish the rows whose search has ended, and advance the others."""
        for row in self._rows[::-1]:
            job, encoded, detected, attempt = row
            with _failing(job):
                job.ensemble.check()
                if attempt.done():  # Second hearings are brief, so the other rows wait for them.
                    first = job.ensemble.lead.judge(detected, attempt.result(), encoded)
                    job.result.set_result(job.ensemble.decode_span(job.span, first))
            if job.result.done():
                encoded.close()
                self._rows = [other for other in self._rows if other is not row]
        for name, batch in self._batches.items():
            if jobs := [row.job for row in self._rows if row.lead.name == name]:
                with _failing(*jobs):
                    batch.step()

    def close(self) -> None:
        self._leases.close()
        self._batches.clear()
        self._model.cache_clear()  # The next worker may load the models again.

    def _join_batch(self, job: SpanJob) -> None:
        decoder, config = job.ensemble.lead, job.ensemble.plan.lead
        if (name := config.info.name) not in self._batches:
            model = cast(BatchingModel, self._model(name))
            self._batches[name] = self._leases.enter_context(model.start_batch())
        span = decoder.with_edges(job.span)
        samples, exact, answers = decoder.level(span), config.options.exact_window, decoder.answers
        encode = partial(self._batches[name].encode, samples, exact=exact)
        encoded = (
            encode()
            if answers is None
            else _RememberedRow(answers, name, samples, lambda: closing(encode()), exact=exact)
        )
        try:
            opened = decoder.open(encoded, span, None)
            attempt = encoded.begin(decoder.request(opened.language))
            self._rows.append(_Row(job, encoded, opened, attempt))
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
