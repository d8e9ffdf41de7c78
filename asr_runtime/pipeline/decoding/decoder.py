"""Decodes one span: a first attempt, and fallbacks in a fixed order while a guard objects."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from asr_runtime.audio.speech.joining import join
from asr_runtime.audio.speech.level import levelled, trimmed, with_lead_in
from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import (
    Attempt,
    DecodeRequest,
    EncodedSpan,
    Fault,
    SpeechModel,
)
from asr_runtime.pipeline.decoding import no_speech, pauses
from asr_runtime.pipeline.decoding.answers import Answers, RememberedSpan
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.guards import LONGEST_SKIP, find_fault, gaps, is_unsure
from asr_runtime.pipeline.decoding.language import detect_language, split_by_language
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.skips import fill_skips
from asr_runtime.pipeline.decoding.timing import place_words
from asr_runtime.support.tensors import Floats
from asr_runtime.text.words import TimedWord, Words, moved, retimed

MOST_SPLITS = 3
MARGIN_FRAMES = 4  # Of silence around brief speech, for a second opinion.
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
    prior: Mapping[str, float] | None = None  # What other models have made of the language.
    answers: Answers | None = None  # Of an input that can be resumed.

    def decode_span(self, span: Span, first: SpanResult | None = None) -> list[SpanResult]:
        """One result, or several if the span mixes languages. A batch supplies the `first` try."""
        result = self._decode(span, self.config.given_language, MOST_SPLITS, first)
        parts = split_by_language(result, self.detect_language, MOST_SPLITS)
        if len(parts) == 1:
            return [result]
        return [self._decode(part.span, None, MOST_SPLITS) for part in parts]

    def decode_in(self, span: Span, language: str | None) -> SpanResult:
        return self._decode(span, language, MOST_SPLITS)

    def encode(self, span: Span, *, exact: bool = False) -> AbstractContextManager[EncodedSpan]:
        self.check()
        exact, samples = exact or self.config.options.exact_window, self.level(span)
        if exact or not self.config.info.shortens_pauses:
            return self._encode(samples, exact=exact)
        kept = pauses.frames_to_hear(span)
        return pauses.in_full_time(self._encode(pauses.shortened(samples, kept), exact=False), kept)

    def with_edges(self, span: Span) -> Span:
        """Brief speech needs silence before it for some models, and none for others."""
        return trimmed(span) if self.config.info.overlooks_words else with_lead_in(span)

    def request(self, language: str | None) -> DecodeRequest:
        return replace(self.config.request, language=language, check=self.check)

    def search(self, encoded: EncodedSpan, request: DecodeRequest) -> Attempt:
        return self.config.in_script(encoded.decode(request), request.language)

    def first_attempt(self, span: Span, given: str | None, *, exact: bool = False) -> SpanResult:
        with self.encode(span := self.with_edges(span), exact=exact) as encoded:
            opening = self.open(encoded, span, given)
            return self.judge(opening.result, encoded.decode(opening.request), encoded)

    def hear(self, span: Span, language: str | None) -> Attempt:
        """One search and no guards, for a second opinion."""
        with self.encode(span := trimmed(span, MARGIN_FRAMES)) as encoded:
            attempt = self.search(encoded, self.request(language))
        return place_words(attempt, span, are_timed=self.config.info.times_words)

    def open(self, encoded: EncodedSpan, span: Span, given: str | None) -> Opening:
        """Whoever searches with its request, alone or in a batch, then calls `judge`."""
        result = detect_language(encoded, span, given, self.config.languages, self.prior)
        return Opening(result, self.request(result.language))

    def detect_language(self, span: Span) -> SpanResult:
        with self.encode(span) as encoded:
            return self.open(encoded, span, None).result

    def continue_after(
        self, encoded: EncodedSpan, span: Span, known: Words, request: DecodeRequest
    ) -> Attempt:
        """What follows the words with which the span begins. Those are in the recording's time."""
        prefix, draft = retimed(self._spelt(known), span.seconds_at), self._spelt(request.draft)
        attempt = self.search(encoded, replace(request, prefix=prefix, draft=draft))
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

    def _encode(self, samples: Floats, *, exact: bool) -> AbstractContextManager[EncodedSpan]:
        beams, name = self.config.options.beam_size, self.config.info.name
        encode = partial(self.model().encode, samples, exact=exact, beam_size=beams)
        if self.answers is None:
            return encode()
        return closing(RememberedSpan(self.answers, name, samples, encode, exact=exact))

    def _decode(
        self, span: Span, language: str | None, splits: int, first: SpanResult | None = None
    ) -> SpanResult:
        if no_speech.cannot_be_speech(span):
            return SpanResult(span, language)
        result = self._fill_skips(first or self.first_attempt(span, language))
        if result.attempt.fault is Fault.UNSURE and no_speech.is_steady(span):
            return result  # No fallback makes a din clearer, and some would make it seem so.
        if result.attempt.fault and not result.attempt.exact:
            result = self._fill_skips(self.first_attempt(span, language, exact=True))
        if result.attempt.fault and self.config.has_hints:
            result = self._without_hints(result)
        # Where a model has overlooked a whole span, it invents words for the halves.
        if self.config.info.overlooks_words and not result.attempt.words:
            return self._say_twice(result)
        if _lacks_words(result.attempt) and splits and span.seconds >= SHORTEST_SPLIT:
            result = self._split(result, splits - 1)
        # Alone, a brief piece is overlooked even sooner, and such a model invents little.
        if span.pieces[1:] and not (result.split_into or self.config.info.overlooks_words):
            result = self._retry_pieces(result)
        return result

    def _fill_skips(self, result: SpanResult) -> SpanResult:
        attempt, span, config = result.attempt, result.span, self.config
        is_sound = attempt.fault in (None, Fault.TOO_SHORT) and no_speech.is_confident(attempt)
        if not (attempt.words and is_sound and config.follows_speech):
            return result
        words = fill_skips(attempt.words, span, partial(self.hear_again, result.language))
        # Each word that lasts long has now been heard by itself, so only the gaps still count.
        fault = Fault.UNSURE if is_unsure(attempt, span) else None
        fault = Fault.TOO_SHORT if gaps(words, span, LONGEST_SKIP) else fault
        return replace(result, attempt=replace(attempt, words=words, fault=fault))

    def _without_hints(self, result: SpanResult) -> SpanResult:
        request = replace(self.request(result.language), prompt="", hotwords=None)
        with self.encode(result.span, exact=True) as encoded:
            plain = self._guard(self.search(encoded, request), result.span)
        return replace(result, attempt=plain) if _improves([plain], result.attempt) else result

    def _split(self, result: SpanResult, splits: int) -> SpanResult:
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

    def _spelt(self, words: Iterable[TimedWord]) -> Words:
        """Those that another model wrote have no spelling yet."""
        encode = self.config.info.vocabulary.encode
        return tuple(
            w if w.spelling else w._replace(spelling=encode(w.text.strip())) for w in words
        )

    def _guard(self, attempt: Attempt, span: Span) -> Attempt:
        placed = place_words(attempt, span, are_timed=self.config.info.times_words)
        return replace(placed, fault=find_fault(placed, span, has_detector=self.config.options.vad))


def _heard_once(words: Words, seconds: float) -> Words:
    """Those of the first of two copies of that length, or else those of the second."""
    first = tuple(word for word in words if (word.start + word.end) / 2 < seconds)
    return first or moved(words, -seconds)


def _is_doubtful(piece: SpanResult) -> bool:
    """Speech without words, or words for what may be noise."""
    return bool(piece.attempt.words) == no_speech.may_be_noise(piece.span)


def _lacks_words(attempt: Attempt) -> bool:
    return attempt.fault in (Fault.TOO_SHORT, Fault.CUT_OFF, Fault.LOOP)


def _improves(parts: list[Attempt], whole: Attempt) -> bool:
    if all(part.words and not part.fault for part in parts):
        return True
    return _lacks_words(whole) and sum(len(part.text) for part in parts) > len(whole.text)
