"""One model hears one span, once."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from functools import partial

from asr_runtime.audio.speech.level import levelled, trimmed, with_lead_in
from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import Attempt, DecodeRequest, EncodedSpan, Fault, SpeechModel
from asr_runtime.pipeline.decoding import no_speech, pauses
from asr_runtime.pipeline.decoding.answers import Answers, RememberedSpan
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.language import by_sound
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.timing import place_words
from asr_runtime.support.tensors import Flags, Floats
from asr_runtime.text.words import TimedWord, Words, retimed

LEAST_CONFIDENCE = math.exp(-1)  # As in Whisper's own decoder.
CTC_MARGIN = 3  # Frames.
MARKS = re.compile(r"^[^\w\s]+(?=\s)")


@dataclass(frozen=True)
class SpanDecoder:
    config: DecodeConfig
    model: Callable[[], SpeechModel]  # Asked for each span, since the scheduler reloads it.
    check: Callable[[], None] = lambda: None  # Called between steps; raises to abandon the span.
    level: Callable[[Span], Floats] = levelled
    answers: Answers | None = None  # Of an input that can be resumed.
    expected: Mapping[str, float] | None = None  # Each language's log-odds, before it has heard.
    is_careful: bool = False  # Without shortcuts and hints, either of which can derail a search.

    def hear(self, span: Span, language: str | None) -> SpanResult:
        with self.encode(edged := self.with_edges(span), exact=self.is_careful) as encoded:
            opened = self.open(encoded, edged, language)
            result = self.judge(opened, encoded.decode(self.request(opened.language)), encoded)
        return replace(result, span=span)

    def identify(self, span: Span) -> SpanResult:
        """Its language, without a search."""
        with self.encode(self.with_edges(span)) as encoded:
            is_wordless = (encoded.no_speech_prob() or 0) > no_speech.NO_SPEECH_PROB
            return SpanResult(span, None) if is_wordless else self.open(encoded, span, None)

    def encode(self, span: Span, *, exact: bool = False) -> AbstractContextManager[EncodedSpan]:
        self.check()
        exact = exact or self.config.options.exact_window
        samples, kept = self.to_hear(span, exact=exact)
        encoding = self._encode(samples, exact=exact)
        return encoding if kept is None else pauses.in_full_time(encoding, kept)

    def to_hear(self, span: Span, *, exact: bool) -> tuple[Floats, Flags | None]:
        """The samples that the model is given, and which frames they are if not all."""
        if exact or not self.config.info.shortens_pauses:
            return self.level(span), None
        kept = pauses.frames_to_hear(span)
        return pauses.shortened(self.level(span), kept), kept

    def with_edges(self, span: Span) -> Span:
        """Brief speech needs silence before it for some models, and none for others."""
        if (info := self.config.info).overlooks_words or info.aligns_text:
            return trimmed(span, 0 if info.overlooks_words else CTC_MARGIN)
        return with_lead_in(span)

    def request(self, language: str | None) -> DecodeRequest:
        request = replace(self.config.request, language=language, check=self.check)
        return replace(request, prompt="", hotwords=None) if self.is_careful else request

    def search(self, encoded: EncodedSpan, request: DecodeRequest) -> Attempt:
        return self.config.in_script(encoded.decode(request), request.language)

    def open(self, encoded: EncodedSpan, span: Span, given: str | None) -> SpanResult:
        """With a language and no words. Whoever searches, alone or in a batch, calls `judge`."""
        info, given = self.config.info, given or self.config.given_language
        result = SpanResult(span, given, model=info.name, is_told=info.detects_language)
        if given or len(self.config.languages) < 2:
            return result
        probs = encoded.language_probs(self.config.languages)
        language = by_sound(probs, span.speech_seconds, self.expected)
        return replace(result, language=language, heard_probs=probs)

    def judge(self, result: SpanResult, attempt: Attempt, encoded: EncodedSpan) -> SpanResult:
        """Adds the attempt to the result, unless the span turns out to hold no speech."""
        config, span = self.config, result.span
        if not attempt.words or no_speech.is_noise(attempt, span, encoded, config):
            return replace(result, attempt=Attempt(exact=attempt.exact))
        attempt = config.in_script(attempt, result.language)
        in_din = attempt.confidence < no_speech.SURE and no_speech.is_steady(span)
        if not attempt.fault and (attempt.confidence < LEAST_CONFIDENCE or in_din):
            attempt = replace(attempt, fault=Fault.UNSURE)
        placed = place_words(attempt, span, are_timed=config.info.times_words)
        return replace(result, attempt=placed)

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

    def _encode(self, samples: Floats, *, exact: bool) -> AbstractContextManager[EncodedSpan]:
        beams, name = self.config.options.beam_size, self.config.info.name
        encode = partial(self.model().encode, samples, exact=exact, beam_size=beams)
        if self.answers is None:
            return encode()
        return closing(RememberedSpan(self.answers, name, samples, encode, exact=exact))

    def _spelt(self, words: Iterable[TimedWord]) -> Words:
        """Those that another model wrote have no spelling yet."""
        encode = self.config.info.vocabulary.encode
        return tuple(
            w if w.spelling else w._replace(spelling=encode(w.text.strip())) for w in words
        )
