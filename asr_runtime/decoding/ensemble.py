"""One span through a call's models: who writes it, in which language, and who checks it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from asr_runtime.decoding import cuts, second_opinion
from asr_runtime.decoding.config import DecodeConfig
from asr_runtime.decoding.decoder import SpanDecoder
from asr_runtime.decoding.doubts import with_doubts, with_foreign_doubt
from asr_runtime.decoding.language import MIXED_PROB, SHORTEST_SENTENCE
from asr_runtime.decoding.no_speech import cannot_be_speech
from asr_runtime.decoding.plan import Plan
from asr_runtime.decoding.result import SpanResult
from asr_runtime.decoding.routing import FEWEST_WORDS, Probs, Router
from asr_runtime.model import SpeechModel
from asr_runtime.text.identify import text_language_probs
from asr_runtime.text.languages import NAMES
from asr_runtime.text.words import Words
from asr_runtime.vad.spans import Span


@dataclass(frozen=True)
class Ensemble:
    plan: Plan
    model: Callable[[str], SpeechModel]  # Asked for each span, since the scheduler reloads them.
    check: Callable[[], None] = lambda: None  # Called between steps; raises to abandon the span.
    following: SpanDecoder | None = None  # The lead, where it keeps its state as a span grows.

    @property
    def lead(self) -> SpanDecoder:
        return self.following or self.decoder(self.plan.lead)

    def decoder(self, config: DecodeConfig) -> SpanDecoder:
        return SpanDecoder(config, lambda: self.model(config.info.name), self.check)

    def decode_span(self, span: Span, first: SpanResult | None = None) -> list[SpanResult]:
        """One result, or several if the span mixes languages. A batch supplies the `first` try."""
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
                results += self._write(writer, part, None if stretches[1:] else first)
            elif writer.info.detects_language or not probs:
                results += self._write(writer, part, prior=probs)
            else:
                language = max(probs, key=probs.__getitem__)
                results.append(self._rewritten(SpanResult(part, None, {language: 1.0}), language))
        return results

    def in_language(self, result: SpanResult, language: str | None) -> SpanResult:
        """Has the writer of that language decode it again, unless that would change nothing."""
        if language == result.language:
            return result
        is_ruled_out = result.language_probs.get(language or "", 0.0) < MIXED_PROB
        is_sentence = (
            result.span.speech_seconds >= SHORTEST_SENTENCE
            or len(result.attempt.words) >= FEWEST_WORDS
        )
        if self.plan.is_auto and is_ruled_out and is_sentence:
            return result  # Several witnesses have named its language, and neighbours are but one.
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
                results.append(self._rewritten(result, result.language))
            elif plan.routes and writer is plan.lead:
                results += self._router.named(self._reviewed(result, writer))
            else:
                results.append(self._reviewed(result, writer))
        return results

    def _reviewed(self, result: SpanResult, writer: DecodeConfig) -> SpanResult:
        parts = [
            with_doubts(self._checked(replace(part, model=writer.info.name), writer), writer)
            for part in result.parts
        ]
        whole = replace(result, model=writer.info.name, split_into=tuple(parts))
        reviewed = whole if result.split_into else parts[0]
        is_named = not self.plan.is_auto and not writer.info.detects_language
        return with_foreign_doubt(reviewed, writer) if is_named else reviewed

    def _checked(self, part: SpanResult, writer: DecodeConfig) -> SpanResult:
        plan, name = self.plan, writer.info.name
        hears_all = plan.options.verify
        if not plan.checks(name) or cannot_be_speech(part.span):
            return part
        if not (hears_all or second_opinion.is_in_doubt(part)):
            return part
        language = part.language or _language_of(part, writer)
        if checker := plan.checker(name, language):
            return second_opinion.review(part, self.decoder(checker), hears_all=hears_all)
        if hears_all and part.attempt.words:
            spoken = NAMES.get(language or "", "this language")
            return replace(part, notes=(f"no second model was there to verify {spoken}",))
        return part


def _language_of(result: SpanResult, writer: DecodeConfig) -> str | None:
    """From the text. A few words say too little to keep a checker away."""
    known = writer.info.languages
    if not known or len(result.attempt.words) < FEWEST_WORDS:
        return None
    probs = text_language_probs(result.attempt.text, known)
    return max(probs, key=probs.__getitem__)
