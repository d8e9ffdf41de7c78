"""What has been said so far in an open span, and how much of that has settled."""

from collections.abc import Sequence
from dataclasses import replace

from asr_runtime.model import EncodedSpan, TimedWord
from asr_runtime.pipeline.fallback import FallbackDecoder
from asr_runtime.pipeline.language import detect_language, provisional_language
from asr_runtime.pipeline.result import SpanResult
from asr_runtime.text.scripts import separator
from asr_runtime.transcript import Partial
from asr_runtime.vad.level import with_lead_in
from asr_runtime.vad.spans import Span
from asr_runtime.words import words_after

AGREEING = 3  # Successive hypotheses that must share a word before it is stable.
UNSETTLED_WORDS = 2  # The newest may be half spoken, and what follows a word can change it.
LEAST_STABLE_PROB = 0.7  # Finals mostly correct the words that the model was unsure of.


class PartialDecoder:
    """Follows one span as it grows. Stable words are given back to the model, so they stay."""

    def __init__(self, decoder: FallbackDecoder, recent_language: str | None) -> None:
        self._decoder = decoder
        self._recent_language = recent_language
        self._language = decoder.config.given_language
        self._stable: list[TimedWord] = []
        self._hypotheses: list[Sequence[TimedWord]] = []  # The latest, after the stable words.

    def update(self, span: Span) -> Partial:
        with self._decoder.encode(with_lead_in(span)) as encoded:
            is_provisional = self._choose_language(encoded, span)
            request = replace(
                self._decoder.request(self._language),
                beam_size=1,
                backtracks=False,
                prompt="",  # It would be read again for every partial.
                prefix=self._stable,
                draft=self._hypotheses[-1] if self._hypotheses else (),
            )
            words = self._decoder.search(encoded, request).words
        self._hypotheses = [*self._hypotheses[1 - AGREEING :], words]
        if len(self._hypotheses) == AGREEING and not is_provisional:
            self._settle()
        stable, whole = _text(self._stable), _text([*self._stable, *self._hypotheses[-1]])
        return _partial(span, stable, whole[len(stable) :])

    def preview(self, span: Span, final: Sequence[SpanResult]) -> Partial:
        """The stable words, and then the rest of what is likely to become the final."""
        said = [word for result in final for part in result.parts for word in part.attempt.words]
        text, rest = _text(self._stable), _text(words_after(self._stable, said))
        return _partial(span, text, separator(text, rest) + rest)

    def _choose_language(self, encoded: EncodedSpan, span: Span) -> bool:
        """Whether it may still change. The first stable word fixes it for this span."""
        candidates = self._decoder.config.languages
        if self._stable or len(candidates) < 2:
            return False
        detected = detect_language(encoded, span, None, candidates)
        language, may_change = provisional_language(detected, self._recent_language)
        if language != self._language:
            self._language, self._hypotheses = language, []
        return may_change

    def _settle(self) -> None:
        count = 0
        for same in zip(*(words[:-UNSETTLED_WORDS] for words in self._hypotheses), strict=False):
            if len({word.spelling for word in same}) > 1 or same[-1].certainty < LEAST_STABLE_PROB:
                break
            count += 1
        self._stable += self._hypotheses[-1][:count]
        self._hypotheses = [words[count:] for words in self._hypotheses]


def _text(words: Sequence[TimedWord]) -> str:
    return "".join(word.text for word in words).strip()


def _partial(span: Span, stable: str, tentative: str) -> Partial:
    return Partial(stable=stable, tentative=tentative, start=span.speech_start, end=span.end)
