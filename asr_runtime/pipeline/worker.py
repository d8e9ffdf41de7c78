"""One thread's spans. Their greedy searches step together, and so read the weights once for all."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

from asr_runtime.audio.spans import Span
from asr_runtime.decoding.search import Beam, begin_search
from asr_runtime.engine.protocol import Batch, BatchingEngine, Engine
from asr_runtime.pipeline.hearing import Hearing, prepare
from asr_runtime.pipeline.no_speech import cannot_be_speech
from asr_runtime.pipeline.reader import Heard, Reader


class Job(NamedTuple):
    reader: Reader
    span: Span
    result: Future[list[Heard]]


@dataclass
class _Row:
    job: Job
    hearing: Hearing
    language: str | None
    chances: dict[str, float]
    beam: Beam
    length: int  # Of the tokens that the batch holds for it.


class Worker:
    """Whatever goes wrong is given to the jobs that it concerns, and never raised."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._capacity = engine.batch_rows if isinstance(engine, BatchingEngine) else 1
        self._rows: list[_Row] = []
        self._leases = ExitStack()

    @property
    def is_busy(self) -> bool:
        return bool(self._rows)

    @property
    def has_room(self) -> bool:
        return len(self._rows) < self._capacity

    def begin(self, job: Job, *, expects_more: bool) -> None:
        job = job._replace(reader=replace(job.reader, engine=self._engine))
        has_company = self._capacity > 1 and (expects_more or self.is_busy)
        with _failing(job):
            job.reader.check()
            if has_company and job.reader.plan.is_plain and not cannot_be_speech(job.span):
                self._rows.append(self._join(job))
            else:
                job.result.set_result(job.reader.read(job.span))

    def step(self) -> None:
        """See off the rows that have ended, and give the others their next token."""
        for index, row in reversed(list(enumerate(self._rows))):
            with _failing(row.job):
                row.job.reader.check()
                if row.beam.done:
                    row.job.result.set_result(self._conclude(index, row))
            if row.job.result.done():
                self._batch.leave(index, [row.length for row in self._rows])
                self._rows[index] = self._rows[-1]
                self._rows.pop()
        if not self._rows:
            return
        with _failing(*(row.job for row in self._rows)):
            tokens = [row.beam.last_tokens[0][0] for row in self._rows]
            step = self._batch.advance(tokens, [row.length for row in self._rows])
            for index, row in enumerate(self._rows):
                row.length += 1
                with _failing(row.job):
                    row.beam.update(step.at(index, len(row.hearing.window.frame_bias)))

    def close(self) -> None:
        self._leases.close()

    @cached_property
    def _batch(self) -> Batch:
        return self._leases.enter_context(cast(BatchingEngine, self._engine).start_batch())

    def _join(self, job: Job) -> _Row:
        reader, plan, index = job.reader, job.reader.plan, len(self._rows)
        span, window = prepare(plan, job.span)
        self._batch.place(index, window)
        hearing = Hearing(plan, span, window, self._batch.alone(index), reader.check)
        language, chances = hearing.choose_language(plan.given_language)
        opening = plan.model.family.opening(language, plan.options.task)
        hearing.decoder.rewind(0)
        beam, _ = begin_search(hearing.decoder, opening, plan.rules(span.seconds), 1)
        return _Row(job, hearing, language, chances, beam, len(opening))

    def _conclude(self, index: int, row: _Row) -> list[Heard]:
        """Retries are rare, so they run by themselves while the other rows wait."""
        hearing = replace(row.hearing, decoder=self._batch.alone(index))
        first = hearing.impression(hearing.judged(row.beam.best, row.language), row.chances)
        return row.job.reader.read(row.job.span, first)


@contextmanager
def _failing(*jobs: Job) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        for job in jobs:
            if not job.result.done():
                job.result.set_exception(error)
