"""One span through a call's models: who writes it, in which language, and who checks it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import Fault, SpeechModel
from asr_runtime.pipeline.decoding import cuts, second_opinion
from asr_runtime.pipeline.decoding.answers import Answers
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.decoder import SpanDecoder
from asr_runtime.pipeline.decoding.doubts import (
    may_be_foreign,
    with_doubts,
    with_lone_guess_noted,
    with_unwritten_noted,
)
from asr_runtime.pipeline.decoding.language import MIXED_PROB, SHORTEST_SENTENCE, Probs, likeliest
from asr_runtime.pipeline.decoding.naming import FEWEST_WORDS, language_shown, named
from asr_runtime.pipeline.decoding.no_speech import cannot_be_speech
from asr_runtime.pipeline.decoding.plan import Plan
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.routing import Router
from asr_runtime.text.languages import NAMES
from asr_runtime.text.words import Words


@dataclass(frozen=True)
class Ensemble:
    plan: Plan
    model: Callable[[str], SpeechModel]  # Asked for each span, since the scheduler reloads them.
    check: Callable[[], None] = lambda: None  # Called between steps; raises to abandon the span.
    following: SpanDecoder | None = None  # The lead, where it keeps its state as a span grows.
    checks_all: bool = False  # Whether a checker, where there is one, hears more than the doubts.
    answers: Answers | None = None  # Of an input that can be resumed.

    @property
    def lead(self) -> SpanDecoder:
        return self.following or self.decoder(self.plan.lead)

    def decoder(self, config: DecodeConfig) -> SpanDecoder:
        model = partial(self.model, config.info.name)
        return SpanDecoder(config, model, self.check, answers=self.answers)

    def decode_span(self, span: Span, first: SpanResult | None = None) -> list[SpanResult]:
        """One result, or several if the span mixes languages. A batch supplies the `first` try."""
        own = replace(self, plan=self.plan.for_span())
        results = own._decode_span(span, first)
        return [replace(each, shortfalls=(*own.plan.shortfalls,)) for each in results]

    def in_language(self, result: SpanResult, language: str | None) -> SpanResult:
        """Has the writer of that language decode it again, unless that would change nothing."""
        own = replace(self, plan=self.plan.for_span())
        again = own._in_language(result, language)
        return replace(again, shortfalls=(*result.shortfalls, *own.plan.shortfalls))

    def _decode_span(self, span: Span, first: SpanResult | None) -> list[SpanResult]:
        plan = self.plan
        if cannot_be_speech(span):
            return [SpanResult(span, plan.given_language)]
        if not plan.routes:
            return self._write(plan.lead, span, first)
        first = first or self.lead.first_attempt(span, None)
        if all(code in plan.lead.info.languages for code in plan.candidates):
            return self._write(plan.lead, span, first)
        results = []
        for start, end, writer, probs in (stretches := self._router.stretches(first)):
            part = first.span.part(start, end) if stretches[1:] else span
            if writer is plan.lead:
                for result in self._write(writer, part, None if stretches[1:] else first):
                    noted = with_unwritten_noted(result, writer)
                    is_lost = noted.unwritten_seconds and not plan.identifier()
                    results.append(noted if is_lost else result)
            elif writer.info.detects_language or not probs:
                results += self._write(writer, part, prior=probs)
            else:
                language = likeliest(probs)
                results.append(self._rewritten(SpanResult(part, None, {language: 1.0}), language))
        return results

    def _in_language(self, result: SpanResult, language: str | None) -> SpanResult:
        if language == result.language:
            return result
        if not self.plan.is_auto:
            return self._rewritten(result, language)
        seconds, words = result.span.speech_seconds, result.attempt.words
        is_sentence = seconds >= SHORTEST_SENTENCE or len(words) >= FEWEST_WORDS
        if is_sentence and result.language_probs.get(language or "", 0.0) < MIXED_PROB:
            return result  # Several witnesses have ruled that out, and neighbours are but one.
        again = self._rewritten(result, language)
        return again if any(part.attempt.words for part in again.parts) else result

    def _rewritten(self, result: SpanResult, language: str | None) -> SpanResult:
        writer = self.plan.writer(language)
        if result.is_language_read and writer is self.plan.lead:
            parts = tuple(replace(part, language=language) for part in result.split_into)
            return replace(result, language=language, split_into=parts)
        again = self._reviewed(self.decoder(writer).decode_in(result.span, language), writer)
        is_read = not writer.info.detects_language
        return replace(again, language_probs=result.language_probs, is_language_read=is_read)

    def mend(self, before: SpanResult, after: SpanResult) -> tuple[Words, Words]:
        return cuts.mend(before, after, self.decoder(self.plan.writer(before.language)))

    @property
    def _router(self) -> Router:
        return Router(self.plan, self.decoder)

    def _write(
        self,
        writer: DecodeConfig,
        span: Span,
        first: SpanResult | None = None,
        prior: Probs | None = None,
    ) -> list[SpanResult]:
        plan, results = self.plan, []
        decoder = self.lead if writer is plan.lead else replace(self.decoder(writer), prior=prior)
        for result in (decoded := decoder.decode_span(span, first)):
            if len(decoded) == 1 and result.span.seconds < span.seconds:
                result = replace(result, span=span)  # As it was before the writer trimmed it.
            if result.language_probs and plan.writer(result.language) is not writer:
                again = self._rewritten(result, result.language)
                is_worse = again.attempt.fault and not result.attempt.fault
                results.append(self._reviewed(result, writer) if is_worse else again)
            elif plan.routes and writer is plan.lead:
                known = [code for code in writer.info.languages if code in plan.candidates]
                results += named(self._reviewed(result, writer), known, self._router.hear_language)
            else:
                results.append(self._reviewed(result, writer))
        return results

    def _reviewed(self, result: SpanResult, writer: DecodeConfig) -> SpanResult:
        result = replace(result, model=writer.info.name)
        if result.split_into:
            parts = tuple(self._reviewed(part, writer) for part in result.parts)
            return replace(result, split_into=parts)
        if again := self._by_stand_in(result, writer):
            return again
        result = with_doubts(self._checked(result, writer), writer)
        if writer.info.overlooks_words and not self.plan.checks(writer.info.name):
            result = with_lone_guess_noted(result)
        if may_be_foreign(result, writer) and not (self.plan.is_auto and self.plan.identifier()):
            fault = Fault.UNSURE if self.plan.is_auto else Fault.FOREIGN
            return replace(result, attempt=replace(result.attempt, fault=fault))
        return result

    def _by_stand_in(self, part: SpanResult, writer: DecodeConfig) -> SpanResult | None:
        """Where the writer was lost and wrote another language, unless the other is lost too."""
        language = part.language
        if not (language and part.attempt.fault and self.plan.may_stray(writer.info.name)):
            return None
        if language_shown(part, writer.info.languages) in (None, language):
            return None
        if not (other := self.plan.stand_in(language)):
            return None
        again = self.decoder(other).decode_in(part.span, language)
        is_better = again.attempt.words and not again.attempt.fault
        return self._reviewed(again, other) if is_better else None

    def _checked(self, part: SpanResult, writer: DecodeConfig) -> SpanResult:
        plan, name = self.plan, writer.info.name
        hears_all = plan.options.verify or self.checks_all
        if not plan.checks(name) or cannot_be_speech(part.span):
            return part
        if not (hears_all or second_opinion.is_in_doubt(part)):
            return part
        language = part.language or language_shown(part, writer.info.languages)
        if checker := plan.checker(name, language):
            return second_opinion.review(part, self.decoder(checker), hears_all=hears_all)
        if plan.options.verify and part.attempt.words:
            spoken = NAMES.get(language or "", "this language")
            return replace(part, notes=(f"no second model was there to verify {spoken}",))
        return part
