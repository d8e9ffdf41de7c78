"""One span through a call's models: its first hearing, its languages, and then its review."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import SpeechModel
from asr_runtime.pipeline.decoding.answers import Answers
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.decoder import SpanDecoder
from asr_runtime.pipeline.decoding.hearings import BUDGET, Hearings
from asr_runtime.pipeline.decoding.language import LanguageTracker, Odds, likeliest
from asr_runtime.pipeline.decoding.no_speech import cannot_be_speech
from asr_runtime.pipeline.decoding.plan import Plan
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.review import Review
from asr_runtime.pipeline.decoding.witnesses import Witnesses


@dataclass(frozen=True)
class Ensemble:
    plan: Plan
    model: Callable[[str], SpeechModel]  # Asked for each span, since the scheduler reloads them.
    check: Callable[[], None] = lambda: None  # Called between steps; raises to abandon the span.
    following: SpanDecoder | None = None  # The lead, where it keeps its state as a span grows.
    checks_all: bool = False  # Whether a checker, where there is one, hears more than the doubts.
    answers: Answers | None = None  # Of an input that can be resumed.
    recent: Odds = field(default_factory=dict)  # Of the language so far, where spans come in turn.

    @property
    def lead(self) -> SpanDecoder:
        decoder = self.following or self.decoder(self.plan.lead)
        expected = LanguageTracker(self.recent).expected(self.plan.languages)
        return replace(decoder, expected=expected)

    def decoder(self, config: DecodeConfig) -> SpanDecoder:
        model = partial(self.model, config.info.name)
        return SpanDecoder(config, model, self.check, answers=self.answers)

    def decode_span(self, span: Span, first: SpanResult | None = None) -> list[SpanResult]:
        """One result for each stretch of it. A batch or a stream supplies the `first` hearing."""
        if cannot_be_speech(span):
            return [SpanResult(span, self.plan.given_language)]
        plan, lead = self.plan.for_span(), self.lead
        first = replace(first or lead.hear(span, plan.lead.given_language), span=span)
        hearings = Hearings(self.decoder, BUDGET * span.seconds - lead.with_edges(span).seconds)
        if len(plan.languages) < 2:
            return self._written(plan, hearings, first, [first])
        stretches = Witnesses(first, plan, hearings, self.recent).stretches()
        return self._written(plan, hearings, first, stretches)

    def in_language(self, result: SpanResult, language: str) -> list[SpanResult]:
        """Where its neighbours have shown that to be its language."""
        hearings = Hearings(self.decoder, result.spare * result.span.seconds)
        wanted = replace(result, language=language)
        return self._written(self.plan.for_span(), hearings, result, [wanted])

    def _written(
        self, plan: Plan, hearings: Hearings, first: SpanResult, stretches: Iterable[SpanResult]
    ) -> list[SpanResult]:
        """Every stretch has its writer before any doubt is paid for."""
        drafts = [_by_its_writer(plan, hearings, first, stretch) for stretch in stretches]
        checks_all = self.checks_all or plan.options.verify
        results = [
            result
            for draft in drafts
            for result in Review(plan, hearings, plan.config_of(draft.model), checks_all)(draft)
        ]
        spare = hearings.seconds_left / first.span.seconds
        shortfalls = (*first.shortfalls, *plan.shortfalls)
        return [replace(result, spare=spare, shortfalls=shortfalls) for result in results]


def _by_its_writer(
    plan: Plan, hearings: Hearings, first: SpanResult, stretch: SpanResult
) -> SpanResult:
    writer = plan.writer(stretch.language)
    is_as_told = stretch.language == first.language and stretch.span is first.span
    if writer.info.name == first.model and (is_as_told or not writer.info.detects_language):
        return stretch
    asked = (stretch.span, stretch.language)
    if heard := hearings.rehear(writer, *asked) or hearings.recall(None, *asked):
        return replace(heard, evidence=stretch.evidence)
    # The budget is spent, so the first text stands, in a language that it can be in.
    own = {c: odds for c, odds in stretch.evidence.items() if c in plan.lead.info.languages}
    return replace(stretch, language=first.language or (likeliest(own) if own else None))
