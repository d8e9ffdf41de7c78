"""Speech that has its words already, for a model to hear again before new speech."""

from dataclasses import replace
from statistics import fmean

from asr_runtime.audio.speech.joining import LONGEST_PAUSE, join
from asr_runtime.audio.speech.spans import Span
from asr_runtime.pipeline.decoding import no_speech
from asr_runtime.pipeline.decoding.continuing import begun_as, new_words, run_on
from asr_runtime.pipeline.decoding.digits import difference, ends_in_number
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.skips import CONTEXT_LEAD
from asr_runtime.text.words import Words, moved

# In seconds.
FULL_CONTEXT = 12.0  # Of a span and what goes before it.
RUN_ON_CONTEXT = 3.0  # Before a span that goes on with an utterance, however long it is.
LEAST_CONTEXT = 1.0


class Context:
    """Live audio cannot wait to be joined with what follows, so it is joined with what came before.

    That is never a prompt: the model hears the earlier speech again, and only new words are kept.
    """

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, self._decoder = ensemble, ensemble.lead
        self._recent: list[SpanResult] = []

    def add(self, result: SpanResult) -> None:
        info, task = self._decoder.config.info, self._decoder.config.options.task
        if info.keeps_state or not info.times_words or task != "transcribe":
            return
        for part in (part for part in result.parts if part.attempt.words):
            kept = [each for each in self._recent if each.language == part.language]
            self._recent = [] if part.attempt.fault or result.model != info.name else [*kept, part]
        while sum(each.span.seconds for each in self._recent[1:]) >= FULL_CONTEXT:
            del self._recent[0]

    def decode_span(self, span: Span, held: SpanResult | None = None) -> list[SpanResult]:
        """A result that was `held` for what follows it is written anew, as the span's beginning."""
        decoder, known = self._decoder, self._recent[-1].attempt.words if self._recent else ()
        whole = join([*held.span.pieces, span]) if held else span
        first = self._first_attempt(whole)
        if held and held.model == decoder.config.info.name and ends_in_number(held.attempt.words):
            first = first or decoder.first_attempt(whole, decoder.config.given_language)
            first = self._with_every_digit(first, span, held.attempt.words)
        elif first and not held and ends_in_number(known):
            first = self._with_every_digit(first, span, ())
        result, *others = self._ensemble.decode_span(whole, first)
        if first and first.attempt.words and result.attempt.words:
            result = result.with_words(begun_as(first.attempt.words, result.attempt.words))
        return [result, *others]

    def _first_attempt(self, span: Span) -> SpanResult | None:
        """None where the span does better by itself, as noise does: context would vouch for it."""
        decoder, config = self._decoder, self._decoder.config
        pieces, known = self._before(span)
        if not known or no_speech.may_be_noise(span) or no_speech.is_steady(span):
            return None
        result = SpanResult(span, config.given_language)
        if len(config.languages) > 1:
            result = replace(decoder.detect_language(decoder.with_edges(span)), span=span)
            if result.language != self._recent[-1].language:
                return None
        whole, seconds = join([*pieces, *span.pieces]), join(pieces).seconds
        with decoder.encode(whole) as encoded:
            # A search that resumed after the context would lose and double words.
            request = replace(decoder.request(result.language), draft=known)
            attempt = decoder.continue_after(encoded, whole, (), request)
            resumes = whole.seconds_at(span.speech_start)
            if not (words := new_words(attempt.words, known, seconds, resumes)):
                return None
            # On the model's own scale, for the new words alone.
            confidence = attempt.confidence ** (_doubt(words) / (_doubt(attempt.words) or 1))
            own = replace(attempt, words=moved(words, -seconds), confidence=confidence)
            result = decoder.judge(result, own, encoded)
        return result if result.attempt.words and not result.attempt.fault else None

    def _with_every_digit(self, together: SpanResult, group: Span, held: Words) -> SpanResult:
        """A long number loses and doubles digits, and a group by itself is misheard.

        Seldom both at once, so it is heard both ways, and the checker settles a difference.
        """
        plan, language = self._ensemble.plan, together.language
        alone = self._decoder.first_attempt(group, language).attempt
        ours, apart = together.attempt.words, run_on(held, alone.words)
        if not alone.words or alone.fault or not difference(ours, apart):
            return together
        is_better = is_number = ends_in_number(alone.words[:1]) and ends_in_number(alone.words)
        if plan.checks(lead := plan.lead.info.name) and (checker := plan.checker(lead, language)):
            theirs = self._ensemble.decoder(checker).hear(together.span, language).words
            is_better = difference(apart, theirs) < difference(ours, theirs) + is_number
        return replace(together, attempt=replace(alone, words=apart)) if is_better else together

    def _before(self, span: Span) -> tuple[list[Span], Words]:
        if not self._recent or span.start - self._recent[-1].span.end > LONGEST_PAUSE:
            return [], ()
        least = 0.0 if self._recent[-1].span.ends_utterance else RUN_ON_CONTEXT
        room = self._decoder.config.info.span_seconds[1] - span.seconds - LEAST_CONTEXT
        wanted = min(max(FULL_CONTEXT - span.seconds, least), room)
        pieces: list[Span] = []
        words: Words = ()
        for result in reversed(self._recent):
            if wanted < LEAST_CONTEXT:
                break
            start = result.span.time_at(result.span.seconds - wanted)
            piece, own = from_word(result.span, result.attempt.words, start)
            pieces, words, wanted = [*piece.pieces, *pieces], (*own, *words), wanted - piece.seconds
        return pieces, words


def _doubt(words: Words) -> float:
    return -fmean(logprob for word in words for logprob in word.logprobs)


def from_word(span: Span, words: Words, seconds: float) -> tuple[Span, Words]:
    """The span from about that time on, so that it begins with a whole word, and its words."""
    kept = tuple(word for word in words if word.end > seconds)
    if kept and 0 < seconds - kept[0].start < LEAST_CONTEXT - CONTEXT_LEAD:
        seconds = kept[0].start - CONTEXT_LEAD
    first = min(span.frame_at(seconds), len(span.voiced) - 1)
    return span.part(first, len(span.voiced)), kept
