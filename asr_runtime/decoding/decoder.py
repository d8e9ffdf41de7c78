"""Decodes one span: a first attempt, and fallbacks in a fixed order while a guard objects."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from asr_runtime.decoding import no_speech
from asr_runtime.decoding.config import DecodeConfig
from asr_runtime.decoding.guards import find_fault
from asr_runtime.decoding.language import detect_language, split_by_language
from asr_runtime.decoding.result import SpanResult
from asr_runtime.decoding.skips import fill_skips
from asr_runtime.decoding.timing import place_words
from asr_runtime.model import Attempt, DecodeRequest, EncodedSpan, Fault, SpeechModel
from asr_runtime.tensors import Floats
from asr_runtime.text.words import Words, moved, retimed
from asr_runtime.vad.joining import join
from asr_runtime.vad.level import levelled, trimmed, with_lead_in
from asr_runtime.vad.spans import Span

RETRY_BEAM = 5
MOST_SPLITS = 3
# In seconds.
SHORTEST_SPLIT = 3.0
LONGEST_REPEATED = 5.0
MARKS = re.compile(r"^[^\w\s]+(?=\s)")


class Opening(NamedTuple):
    """What a first attempt starts from."""

    result: SpanResult  # With its language, and no words yet.
    request: DecodeRequest


@dataclass(frozen=True)
class SpanDecoder:
    config: DecodeConfig
    model: Callable[[], SpeechModel]  # Asked for each span, since the scheduler reloads it.
    check: Callable[[], None] = lambda: None  # Called between steps; raises to abandon the span.
    level: Callable[[Span], Floats] = levelled

    def decode_span(self, span: Span, first: SpanResult | None = None) -> list[SpanResult]:
        """One result, or several if the span mixes languages. A batch supplies the `first` try."""
        result = self._decode(span, self.config.given_language, MOST_SPLITS, first)
        parts = split_by_language(result, self.detect_language, MOST_SPLITS)
        if len(parts) == 1:
            return [result]
        return [self._decode(part.span, None, MOST_SPLITS) for part in parts]

    def in_language(self, result: SpanResult, language: str | None) -> SpanResult:
        """Decode it again, unless it is already in that language."""
        if language == result.language:
            return result
        again = self._decode(result.span, language, MOST_SPLITS)
        return replace(again, language_probs=result.language_probs)

    def encode(self, span: Span, *, exact: bool = False) -> AbstractContextManager[EncodedSpan]:
        self.check()
        options = self.config.options
        exact, widest = exact or options.exact_window, max(options.beam_size, RETRY_BEAM)
        return self.model().encode(self.level(span), exact=exact, beam_size=widest)

    def with_edges(self, span: Span) -> Span:
        """Brief speech needs silence before it for some models, and none for others."""
        return trimmed(span) if self.config.info.overlooks_words else with_lead_in(span)

    def request(self, language: str | None) -> DecodeRequest:
        return replace(self.config.request, language=language, check=self.check)

    def search(self, encoded: EncodedSpan, request: DecodeRequest) -> Attempt:
        return self.config.in_script(encoded.decode(request), request.language)

    def open(self, encoded: EncodedSpan, span: Span, given: str | None) -> Opening:
        """Whoever searches with its request, alone or in a batch, then calls `judge`."""
        result = detect_language(encoded, span, given, self.config.languages)
        return Opening(result, self.request(result.language))

    def detect_language(self, span: Span) -> SpanResult:
        with self.encode(span) as encoded:
            return self.open(encoded, span, None).result

    def continue_after(
        self, encoded: EncodedSpan, span: Span, known: Words, request: DecodeRequest
    ) -> Attempt:
        """What follows the words with which the span begins. Those are in the recording's time."""
        attempt = self.search(encoded, replace(request, prefix=retimed(known, span.seconds_at)))
        if request.resumes_at is None or not (known and attempt.words):
            return attempt
        first, *rest = attempt.words  # Live words have gone out, so no mark can be added to them.
        return replace(attempt, words=(first._replace(text=MARKS.sub("", first.text)), *rest))

    def hear_again(self, language: str | None, span: Span, known: Words) -> Attempt:
        """A quick search of a part of what has been decoded before."""
        request = replace(self.request(language), prompt="", backtracks=False)
        with self.encode(span) as encoded:
            return self.continue_after(encoded, span, known, request)

    def judge(self, result: SpanResult, attempt: Attempt, encoded: EncodedSpan) -> SpanResult:
        """Add a first attempt to the result, unless the span turns out to hold no speech."""
        span, info, has_detector = result.span, self.config.info, self.config.options.vad
        guarded = self._guard(self.config.in_script(attempt, result.language), span)
        kept = no_speech.screen(
            guarded, span, encoded, has_detector=has_detector, is_reluctant=info.overlooks_words
        )
        return replace(result, attempt=kept) if kept else SpanResult(span, result.language)

    def _decode(
        self, span: Span, language: str | None, splits: int, first: SpanResult | None = None
    ) -> SpanResult:
        if no_speech.cannot_be_speech(span):
            return SpanResult(span, language)
        span = self.with_edges(span)
        result = self._fill_skips(first or self._first_attempt(span, language))
        if result.attempt.fault is Fault.UNSURE and no_speech.is_steady(span):
            return result  # No fallback makes a din clearer, and some would make it seem so.
        if result.attempt.fault and not result.attempt.exact:
            result = self._fill_skips(self._first_attempt(span, language, exact=True))
        if result.attempt.fault:
            result = self._search_again(result)
        if result.attempt.fault and splits and span.seconds >= SHORTEST_SPLIT:
            result = self._split(result, splits)
        if not result.split_into and len(span.pieces) > 1:
            result = self._retry_pieces(result)
        elif self.config.info.overlooks_words and result.is_overlooked:
            result = self._say_twice(result)
        return result

    def _first_attempt(self, span: Span, given: str | None, *, exact: bool = False) -> SpanResult:
        with self.encode(span, exact=exact) as encoded:
            opening = self.open(encoded, span, given)
            return self.judge(opening.result, encoded.decode(opening.request), encoded)

    def _fill_skips(self, result: SpanResult) -> SpanResult:
        attempt, span, config = result.attempt, result.span, self.config
        is_sound = attempt.fault in (None, Fault.TOO_SHORT) and no_speech.is_confident(attempt)
        # A translation's words do not follow the speech closely enough.
        is_timed = config.info.times_words and config.options.task == "transcribe"
        if not (attempt.words and is_sound and is_timed and config.options.vad):
            return result
        words = fill_skips(attempt.words, span, partial(self.hear_again, result.language))
        attempt = replace(attempt, words=words, fault=None)
        # Each word that lasts long has now been heard by itself.
        fault = find_fault(attempt, span, has_detector=True, trusts_long_words=True)
        return replace(result, attempt=replace(attempt, fault=fault))

    def _search_again(self, result: SpanResult) -> SpanResult:
        """With a beam, and then without the prompt and hotwords."""
        attempts, span, request = [result.attempt], result.span, self.request(result.language)
        with self.encode(span, exact=True) as encoded:
            if request.beam_size < RETRY_BEAM:
                wider = replace(request, beam_size=RETRY_BEAM)
                attempts.append(self._guard(self.search(encoded, wider), span))
            if attempts[-1].fault and self.config.has_hints:
                plain = replace(request, prompt="", hotwords=None)
                attempts.append(self._guard(self.search(encoded, plain), span))
        return replace(result, attempt=min(attempts, key=_rank))

    def _split(self, result: SpanResult, splits: int) -> SpanResult:
        # Halves are seldom surer than the whole, so low confidence earns one split only.
        splits = 0 if result.attempt.fault is Fault.UNSURE else splits - 1
        halves = (self._decode(half, result.language, splits) for half in result.span.halves())
        parts = tuple(part for half in halves for part in half.parts)
        is_better = _improves([part.attempt for part in parts], result.attempt)
        return replace(result, split_into=parts) if is_better else result

    def _retry_pieces(self, result: SpanResult) -> SpanResult:
        """A joined span passes as a whole, so its doubtful pieces are decoded by themselves."""
        pieces = result.by_piece()
        if not any(map(_is_doubtful, pieces)):
            return result
        again = (self._decode(p.span, p.language, 0) if _is_doubtful(p) else p for p in pieces)
        return replace(result, split_into=tuple(again))

    def _say_twice(self, result: SpanResult) -> SpanResult:
        """A word that is overlooked by itself is usually heard when it comes twice.

        Penalising the blank instead makes Parakeet write "Yeah."
        """
        span = result.span
        if span.seconds > LONGEST_REPEATED or not no_speech.is_mostly_clear(span):
            return result
        with self.encode(join([span, span])) as encoded:
            attempt = encoded.decode(self.request(result.language))
            once = _heard_once(attempt.words, span.seconds)
            return self.judge(result, replace(attempt, words=once), encoded)

    def _guard(self, attempt: Attempt, span: Span) -> Attempt:
        placed = place_words(attempt, span, are_timed=self.config.info.times_words)
        return replace(placed, fault=find_fault(placed, span, has_detector=self.config.options.vad))


def _heard_once(words: Words, seconds: float) -> Words:
    """Those of the first of two copies of that length, or else those of the second."""
    first = tuple(word for word in words if (word.start + word.end) / 2 < seconds)
    return first or moved(words, -seconds)


def _is_doubtful(piece: SpanResult) -> bool:
    """Clear speech without words, or words for what may be noise."""
    if not piece.attempt.words:
        return piece.is_overlooked
    is_unsure = piece.word_confidence < no_speech.SURE_IN_DIN
    return no_speech.may_be_noise(piece.span) or (is_unsure and no_speech.is_steady(piece.span))


def _lacks_words(attempt: Attempt) -> bool:
    return attempt.fault in (Fault.TOO_SHORT, Fault.CUT_OFF, Fault.LOOP)


def _rank(attempt: Attempt) -> tuple[int, float]:
    """Of two attempts that both lack words, the fuller is better; otherwise the surer."""
    merit = len(attempt.text) if _lacks_words(attempt) else attempt.confidence
    return [None, *Fault].index(attempt.fault), -merit


def _improves(halves: list[Attempt], whole: Attempt) -> bool:
    if all(half.words and not half.fault for half in halves):
        return True
    return _lacks_words(whole) and sum(len(half.text) for half in halves) > len(whole.text)
