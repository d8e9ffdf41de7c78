"""Revises each span in the light of its neighbours: its language, and the cut before it."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from asr_runtime.audio.speech.joining import join
from asr_runtime.models.seam import Fault
from asr_runtime.pipeline.decoding.disputes import Dispute, anchors
from asr_runtime.pipeline.decoding.doubts import UNSURE, with_context
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.decoding.hearings import Hearings
from asr_runtime.pipeline.decoding.language import LanguageTracker, Verdict
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.splice import met, splice
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.scripts import ends_sentence
from asr_runtime.text.words import Words, with_marks_of

Result = TypeVar("Result")

LONGEST_HESITATION = 3.0  # Seconds. After a longer pause, a capital is in order.


class Run(Protocol):
    def __call__(self, work: Callable[[Ensemble], Result], /) -> Result:
        """Gives the work the models, wherever they run, and waits for its result."""


class Revised(NamedTuple):
    result: SpanResult
    ending: Words  # What takes the place of the last word before it, where that cut was mended.


class Reviser:
    """Follows one channel. A result is `pending` until it has been given back, come what may."""

    def __init__(self, run: Run) -> None:
        self.pending: deque[SpanResult] = deque()
        self.tracker = LanguageTracker()
        self._run = run
        self._verdicts: deque[Verdict] = deque()  # Of the first that are pending.
        self._last: SpanResult | None = None  # With words.

    @property
    def undecided_from(self) -> float:
        return self.pending[0].span.start if self.pending else math.inf

    def add(self, results: Iterable[SpanResult]) -> None:
        for result in results:
            self.pending.append(result)
            self._verdicts += self.tracker.add(result.evidence if result.words else {})

    def take(self, *, finishes: bool = False) -> Iterator[Revised]:
        """Those that nothing later can change, apart from their last word."""
        if finishes:
            self._verdicts += self.tracker.finish()
        while self._verdicts:
            results, verdict = [self.pending[0]], self._verdicts[0]
            if (language := verdict.language) and language != results[0].language:
                work = partial(Ensemble.in_language, result=results[0], language=language)
                results = self._run(work)
            revised = [self._mended(decided(result, verdict)) for result in results]
            del self.pending[0], self._verdicts[0]
            yield from revised
        if finishes:
            self._last = None

    def _mended(self, result: SpanResult) -> Revised:
        revised = Revised(result, ())
        if self._last and _is_in_mid_sentence(self._last, result):
            revised = self._run(partial(_across_cut, self._last, result))
        self._last = revised.result if result.words else self._last
        return revised


def decided(result: SpanResult, verdict: Verdict) -> SpanResult:
    """A model that is told the wrong language writes fluent text in it all the same."""
    if not verdict.language:
        return result
    chance = verdict.probability if verdict.language == result.language else 0.0
    if result.is_told and 2 * chance < 1:
        result = result.with_fault(result.attempt.fault or Fault.WRONG_LANGUAGE)
    return replace(result, language_probability=chance)


def _is_in_mid_sentence(before: SpanResult, after: SpanResult) -> bool:
    """A model begins each span with a capital, and tends to end it with a full stop."""
    if not before.is_open or not after.is_sound:
        return False
    if after.span.speech_start < before.span.end:  # Two channels' speech at the same time.
        return False
    last, first = before.words[-1], after.words[0]
    runs_on = not ends_sentence(last.text) and not first.text.strip()[0].isupper()
    is_near = first.start - last.end <= LONGEST_HESITATION
    return is_near and before.language == after.language and not runs_on


def _across_cut(before: SpanResult, after: SpanResult, ensemble: Ensemble) -> Revised:
    """The writer hears both sides together, and its marks and capitals there are used."""
    last, first = before.words[-1], after.words[0]
    tail = before.span.during(*with_context([(last.start - 1, before.span.end)], before)[0])
    head = after.span.during(*with_context([(after.span.start, first.end)], after)[0])
    # Each side pays for its own part. The one before can pay for nothing after this.
    paid = (
        min(part.seconds, own.spare * own.span.seconds)
        for part, own in ((tail, before), (head, after))
    )
    writer, span = ensemble.plan.config_of(before.model), join([*tail.pieces, *head.pieces])
    heard = Hearings(ensemble.decoder, sum(paid)).rehear(writer, span, before.language)
    if not heard:
        return Revised(after, ())
    after = replace(after, spare=after.spare - head.seconds / after.span.seconds)
    ours = tuple(word for word in before.words if word.end > tail.start)
    places = dict(anchors((*ours, *(w for w in after.words if w.start < head.end)), heard.words))
    at, ending = places.get(len(ours)), [last]
    if heard.attempt.fault or not at:
        return Revised(after, ())
    # A model often stops just short of a span's end, and those words turn up here.
    lost = slice(places.get(len(ours) - 1, at) + 1, at)
    if any(w.certainty < UNSURE or may_be_filler(w.text) for w in heard.words[lost]):
        return Revised(after, ())
    if heard.words[lost]:
        *ending, first = splice((last, first), heard.words, Dispute(slice(1, 1), lost))
    last, first = met(with_marks_of(heard.words[at - 1], ending[-1]), first, heard.words[at])
    return Revised(after.with_words((first, *after.words[1:])), (*ending[:-1], last))
