"""Reads one span: a first attempt, and retries in a fixed order while a guard objects."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.audio.level import levelled
from asr_runtime.audio.spans import Span
from asr_runtime.decoding import guards
from asr_runtime.decoding.guards import Fault
from asr_runtime.decoding.loops import without_loop
from asr_runtime.decoding.rules import Rules, log_sum_exp
from asr_runtime.decoding.search import SPARE_ROWS, search
from asr_runtime.engine.protocol import Decoder, Engine
from asr_runtime.families.base import Window
from asr_runtime.pipeline import no_speech
from asr_runtime.pipeline.plan import Plan
from asr_runtime.pipeline.reading import Reading, read_hypothesis
from asr_runtime.tensors import Floats
from asr_runtime.transcript import Segment

RETRY_BEAM = 5
MOST_SPLITS = 3
MIXED_CHANCE = 0.05
# In seconds.
SHORTEST_SPLIT = 3.0
SHORTEST_SENTENCE = 1.0
# A lone word that starts at once is often misheard, so silence is put before it.
SHORT_COMMAND = 1.0
OPENING_FRAMES = 8


class Heard(NamedTuple):
    span: Span
    language: str | None  # The one that it was read in.
    chances: Mapping[str, float]  # Of each language; empty where none was detected.
    readings: list[Reading]  # Several where it was split, and none where nobody spoke.

    def segments(self, *, with_words: bool) -> list[Segment]:
        return [s for reading in self.readings for s in reading.segments(with_words=with_words)]


class Encoded(NamedTuple):
    span: Span
    window: Window
    decoder: Decoder


@dataclass(frozen=True)
class Reader:
    plan: Plan
    engine: Engine
    check: Callable[[], None]  # Called between steps; raises to abandon the span.

    def read(self, span: Span) -> list[Heard]:
        """In the language given, or else the likeliest. A span that mixes two comes in parts."""
        heard = self.read_in(span, self.plan.given_language)
        parts = self._by_language(span, heard.chances, MOST_SPLITS)
        return [heard] if len(parts) == 1 else [self.read_in(part, None) for part, _ in parts]

    def read_again(self, heard: Heard, language: str | None) -> Heard:
        """In another language, if it was not read in that one."""
        if language == heard.language:
            return heard
        return self.read_in(heard.span, language)._replace(chances=heard.chances)

    def read_in(self, span: Span, language: str | None, splits: int = MOST_SPLITS) -> Heard:
        if no_speech.cannot_be_speech(span):
            return Heard(span, language, {}, [])
        chances: dict[str, float] = {}
        attempts: list[Reading] = []
        # A folded window is trusted only when it raises no doubt at all.
        for exact in dict.fromkeys([self.plan.options.exact_window, True]):
            with self.encode(span, exact=exact) as encoded:
                if language is None and self.plan.detects_language:
                    chances = self.detect_language(encoded)
                    language = likeliest(chances)
                attempts.append(self._attempt(encoded, language, self.plan.options.beam_size))
                is_sure = no_speech.is_sure(attempts[-1], has_detector=self.plan.options.vad)
                if not is_sure and self.plan.options.vad and no_speech.is_brief_and_unclear(span):
                    return Heard(span, language, {}, [])
                seems_silent = not is_sure and self._hears_no_speech(encoded)
                if not seems_silent and not attempts[-1].fault:
                    return Heard(span, language, chances, attempts[-1:])
                if encoded.window.exact:
                    if seems_silent:
                        return Heard(span, language, {}, [])
                    attempts += self._retries(encoded, language)
                    break

        best = min(attempts, key=_rank)
        if best.fault and splits and span.seconds >= SHORTEST_SPLIT:
            # Halves are seldom surer than the whole, so low confidence earns one split only.
            splits = 0 if best.fault is Fault.UNSURE else splits - 1
            halves = [
                r for half in span.halves() for r in self.read_in(half, language, splits).readings
            ]
            if _improves(halves, best):
                return Heard(span, language, chances, halves)
        return Heard(span, language, chances, [best])

    @contextmanager
    def encode(self, span: Span, *, exact: bool) -> Iterator[Encoded]:
        self.check()
        if span.seconds < SHORT_COMMAND and span.voiced[:OPENING_FRAMES].any():
            span = span.after_silence(OPENING_FRAMES)
        window = self.plan.model.family.window(levelled(span), exact=exact)
        rows = max(self.plan.options.beam_size, RETRY_BEAM) + SPARE_ROWS
        with self.engine.start(window, rows) as decoder:
            yield Encoded(span, window, decoder)

    def detect_language(self, encoded: Encoded) -> dict[str, float]:
        tokens = self.plan.model.family.language_tokens
        logits = self._after_start(encoded)[[tokens[code] for code in self.plan.languages]]
        return dict(
            zip(self.plan.languages, np.exp(logits - log_sum_exp(logits)).tolist(), strict=True)
        )

    def _by_language(
        self, span: Span, chances: Mapping[str, float], splits: int
    ) -> list[tuple[Span, str | None]]:
        """Two languages in one span share the probability, and either would translate the other."""
        whole = [(span, likeliest(chances))]
        if not splits or sum(chance >= MIXED_CHANCE for chance in chances.values()) < 2:
            return whole
        halves = span.halves(margin=0.1)
        if len(halves) < 2 or min(half.speech_seconds for half in halves) < SHORTEST_SENTENCE:
            return whole
        parts = []
        for half in halves:
            with self.encode(half, exact=self.plan.options.exact_window) as encoded:
                chances = self.detect_language(encoded)
            parts += self._by_language(half, chances, splits - 1)
        return parts if len({language for _, language in parts}) > 1 else whole

    def _retries(self, encoded: Encoded, language: str | None) -> Iterator[Reading]:
        """A beam, and then no prompt or hotwords, until one has no fault."""
        width = self.plan.options.beam_size
        steps = [(RETRY_BEAM, True)] if width < RETRY_BEAM else []
        if self.plan.prompt or self.plan.hotwords:
            steps.append((width, False))
        for beam, hinted in steps:
            yield (reading := self._attempt(encoded, language, beam, hinted=hinted))
            if not reading.fault:
                return

    def _attempt(
        self, encoded: Encoded, language: str | None, width: int, *, hinted: bool = True
    ) -> Reading:
        plan = self.plan
        rules = plan.rules(encoded.span.seconds, hinted=hinted)
        if not (hinted and plan.prompt):
            return self._search(encoded, language, width, rules)
        # A model may recite its prompt, or skip speech that the prompt seems to have covered.
        prompted = self._search(encoded, language, width, rules, prompt=plan.prompt)
        plain = self._search(encoded, language, 1, rules, draft=prompted.hypothesis.tokens)
        return (
            plain if guards.is_swayed(prompted.text, plain.text, plan.options.prompt) else prompted
        )

    def _search(
        self,
        encoded: Encoded,
        language: str | None,
        width: int,
        rules: Rules,
        *,
        prompt: Sequence[int] = (),
        draft: Sequence[int] = (),
    ) -> Reading:
        model, options, span = self.plan.model, self.plan.options, encoded.span
        opening = model.family.opening(language, options.task, prompt)
        encoded.decoder.rewind(0)
        found = search(encoded.decoder, opening, rules, width, self.check, draft)
        reading = read_hypothesis(
            model, span, language, without_loop(found), encoded.window.audio_frames
        )
        heard = _speech_per_word(reading) if options.vad else []
        return replace(reading, fault=guards.find_fault(found, reading.text, span.seconds, heard))

    def _hears_no_speech(self, encoded: Encoded) -> bool:
        token = self.plan.model.family.no_speech_token
        if token is None:
            return not self.plan.options.vad and no_speech.detector_hears_nothing(encoded.span)
        logits = self._after_start(encoded)
        return math.exp(logits[token] - log_sum_exp(logits)) > no_speech.NO_SPEECH_CHANCE

    def _after_start(self, encoded: Encoded) -> Floats:
        encoded.decoder.rewind(0)
        logits: Floats = encoded.decoder.advance([[self.plan.model.family.start_token]]).logits[0]
        return logits


def likeliest(chances: Mapping[str, float]) -> str | None:
    return max(chances, key=chances.__getitem__, default=None)


def _harm(reading: Reading) -> int:
    return reading.fault.harm if reading.fault else -1


def _rank(reading: Reading) -> tuple[int, float]:
    """Of two readings that both lack words, the fuller is better; otherwise the surer."""
    lacks_words = _harm(reading) >= Fault.TOO_SHORT.harm
    return _harm(reading), -(len(reading.text) if lacks_words else reading.hypothesis.confidence)


def _improves(halves: list[Reading], whole: Reading) -> bool:
    if halves and not any(half.fault for half in halves):
        return True
    lacks_words = _harm(whole) >= Fault.TOO_SHORT.harm
    return lacks_words and sum(len(half.text) for half in halves) > len(whole.text)


def _speech_per_word(reading: Reading) -> list[tuple[str, float]]:
    """All detected speech, each part given to the word that began last before it."""
    span = reading.span
    starts = [round((word.start - span.start) / FRAME_SECONDS) for word in reading.words[1:]]
    texts = [word.text for word in reading.words] or [""]
    parts = np.split(span.voiced, starts)
    return [
        (text, int(part.sum()) * FRAME_SECONDS) for text, part in zip(texts, parts, strict=True)
    ]
