"""Speech that has its words already, for a model to hear again before new speech."""

from dataclasses import replace

from asr_runtime.decoding import no_speech
from asr_runtime.decoding.ensemble import Ensemble
from asr_runtime.decoding.result import SpanResult
from asr_runtime.decoding.skips import CONTEXT_LEAD
from asr_runtime.text.words import Words, moved
from asr_runtime.vad.joining import LONGEST_PAUSE, join
from asr_runtime.vad.spans import Span

# In seconds.
FULL_CONTEXT = 12.0  # Of a span and what goes before it.
RUN_ON_CONTEXT = 3.0  # Before a span that goes on with an utterance, however long it is.
LEAST_CONTEXT = 1.0


class Context:
    """Live audio cannot wait to be joined with what follows, so it is joined with what came before.

    That is never a prompt: the model hears the earlier words as well as reading them.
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

    def decode_span(self, span: Span) -> list[SpanResult]:
        return self._ensemble.decode_span(span, self._first_attempt(span))

    def _first_attempt(self, span: Span) -> SpanResult | None:
        """None where the span does better by itself, as noise does: context would vouch for it."""
        decoder, config = self._decoder, self._decoder.config
        pieces, words = self._before(span)
        if not words or no_speech.may_be_noise(span) or no_speech.is_steady(span):
            return None
        result = SpanResult(span, config.given_language)
        if len(config.languages) > 1:
            result = replace(decoder.detect_language(decoder.with_edges(span)), span=span)
            if result.language != self._recent[-1].language:
                return None
        whole, seconds = join([*pieces, span]), join(pieces).seconds
        request = replace(decoder.request(result.language), resumes_at=seconds)
        with decoder.encode(whole) as encoded:
            attempt = decoder.continue_after(encoded, whole, words, request)
            own = replace(attempt, words=moved(attempt.words, -seconds))
            result = decoder.judge(result, own, encoded)
        return result if result.attempt.words and not result.attempt.fault else None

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
            piece, own = from_word(result.span, result.attempt.words, result.span.end - wanted)
            pieces, words, wanted = [piece, *pieces], (*own, *words), wanted - piece.seconds
        return pieces, words


def from_word(span: Span, words: Words, seconds: float) -> tuple[Span, Words]:
    """The span from about that time on, so that it begins with a whole word, and its words."""
    kept = tuple(word for word in words if word.end > seconds)
    if kept and 0 < seconds - kept[0].start < LEAST_CONTEXT - CONTEXT_LEAD:
        seconds = kept[0].start - CONTEXT_LEAD
    first = min(span.frame_at(seconds), len(span.voiced) - 1)
    return span.part(first, len(span.voiced)), kept
