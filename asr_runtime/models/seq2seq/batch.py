"""Greedy searches over several spans that step together, and so read the weights once for all."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future

from asr_runtime.models.seam import Attempt, DecodeRequest
from asr_runtime.models.seq2seq.family import Seq2SeqFamily, Window
from asr_runtime.models.seq2seq.protocol import DecoderBatch, Step
from asr_runtime.models.seq2seq.search import begin_search
from asr_runtime.models.seq2seq.span import Seq2SeqSpan
from asr_runtime.support.tensors import Floats


class Seq2SeqBatch:
    def __init__(
        self, family: Seq2SeqFamily, decoders: DecoderBatch, window: Callable[..., Window]
    ) -> None:
        self.family = family
        self.decoders = decoders
        self.rows: list[Row] = []
        self._window = window

    def encode(self, samples: Floats, *, exact: bool = False) -> Row:
        window = self._window(samples, exact=exact)
        self.decoders.place(len(self.rows), window)
        self.rows.append(Row(self, window, samples))
        return self.rows[-1]

    def step(self) -> None:
        tokens = [row.beam.last_tokens[0][0] for row in self.rows]
        step = self.decoders.advance(tokens, [row.length for row in self.rows])
        for index, row in enumerate(self.rows):
            row.update(step.at(index, row.window.frames))
        for row in self.rows:  # Only now, since a row that goes back overwrites the step.
            row.report()


class Row(Seq2SeqSpan):
    def __init__(self, batch: Seq2SeqBatch, window: Window, samples: Floats) -> None:
        super().__init__(batch.family, window, samples, batch.decoders.alone(len(batch.rows)))
        self.length = 0  # Of the tokens that the batch holds for it.
        self._batch = batch
        self._result = Future[Attempt]()

    def begin(self, request: DecodeRequest) -> Future[Attempt]:
        opening, rules = self._set_up(request)
        self.beam, _ = begin_search(self.decoder, opening, rules, 1)
        self.length = len(opening)
        self._search = len(opening), rules, request
        self.report()
        return self._result

    def update(self, step: Step) -> None:
        self.length += 1
        try:
            self.beam.update(step)
        except Exception as error:  # It concerns no other row.
            self._result.set_exception(error)

    def close(self) -> None:
        rows, decoders = self._batch.rows, self._batch.decoders
        decoders.leave(index := rows.index(self), [row.length for row in rows])
        if (last := rows.pop()) is not self:
            rows[index], last.decoder = last, decoders.alone(index)

    def report(self) -> None:
        try:
            if self.beam.done and not self._result.done():
                found = self._reconsider(self.beam.best, *self._search)
                self._result.set_result(self._attempt(found))
        except Exception as error:
            self._result.set_exception(error)
