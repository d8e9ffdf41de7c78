"""One span, encoded once, and everything that can be asked of the decoder about it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asr_runtime.audio.level import levelled
from asr_runtime.audio.spans import Span
from asr_runtime.decoding import guards
from asr_runtime.decoding.hypothesis import Hypothesis
from asr_runtime.decoding.loops import without_loop
from asr_runtime.decoding.rules import Rules, log_sum_exp
from asr_runtime.decoding.search import search
from asr_runtime.engine.protocol import Decoder
from asr_runtime.families.base import Window
from asr_runtime.pipeline import no_speech
from asr_runtime.pipeline.plan import Plan
from asr_runtime.pipeline.reading import Reading, read_hypothesis
from asr_runtime.tensors import Floats

# A lone word that starts at once is often misheard, so silence is put before it.
SHORT_COMMAND = 1.0  # Seconds.
OPENING_FRAMES = 8


class Impression(NamedTuple):
    """A span's first attempt, with all that decides whether it needs another."""

    reading: Reading
    chances: Mapping[str, float]
    exact: bool  # Whether its window was.
    is_noise: bool = False
    seems_wordless: bool = False


def prepare(plan: Plan, span: Span, *, exact: bool = False) -> tuple[Span, Window]:
    if span.seconds < SHORT_COMMAND and span.voiced[:OPENING_FRAMES].any():
        span = span.after_silence(OPENING_FRAMES)
    exact = exact or plan.options.exact_window or not plan.model.engine.folds
    return span, plan.model.family.window(levelled(span), exact=exact)


@dataclass(frozen=True)
class Hearing:
    plan: Plan
    span: Span
    window: Window
    decoder: Decoder
    check: Callable[[], None]

    def language_chances(self) -> dict[str, float]:
        languages, tokens = self.plan.languages, self.plan.model.family.language_tokens
        logits = self._after_start()[[tokens[code] for code in languages]]
        return dict(zip(languages, np.exp(logits - log_sum_exp(logits)).tolist(), strict=True))

    def choose_language(self, given: str | None) -> tuple[str | None, dict[str, float]]:
        chances = self.language_chances() if self.plan.detects_language and not given else {}
        return given or likeliest(chances), chances

    def impression(self, reading: Reading, chances: Mapping[str, float]) -> Impression:
        has_detector = self.plan.options.vad
        impression = Impression(reading, chances, self.window.exact)
        if has_detector and no_speech.is_noise(reading):
            return impression._replace(is_noise=True)
        if no_speech.is_sure(reading, has_detector=has_detector):
            return impression
        return impression._replace(seems_wordless=self._seems_wordless())

    def attempt(self, language: str | None, width: int, *, hinted: bool = True) -> Reading:
        """One search and the guards' verdict on it. `hinted` applies the prompt and hotwords."""
        family, options = self.plan.model.family, self.plan.options
        rules = self.plan.rules(self.span.seconds, hinted=hinted)
        opening = family.opening(language, options.task)
        if not (hinted and self.plan.prompt):
            return self.judged(self.search(opening, rules, width), language)
        # A model may recite its prompt, or skip speech that the prompt seems to have covered.
        found = self.search(family.opening(language, options.task, self.plan.prompt), rules, width)
        prompted = self.judged(found, language)
        plain = self.judged(self.search(opening, rules, 1, draft=found.tokens), language)
        return plain if guards.is_swayed(prompted.text, plain.text, options.prompt) else prompted

    def search(
        self, opening: Sequence[int], rules: Rules, width: int, draft: Sequence[int] = ()
    ) -> Hypothesis:
        self.decoder.rewind(0)
        return search(self.decoder, opening, rules, width, self.check, draft)

    def judged(self, found: Hypothesis, language: str | None) -> Reading:
        model, span = self.plan.model, self.span
        reading = read_hypothesis(model, span, language, without_loop(found), self.window)
        heard = reading.speech_per_word() if self.plan.options.vad else []
        return replace(reading, fault=guards.find_fault(found, reading.text, span.seconds, heard))

    def _seems_wordless(self) -> bool:
        token = self.plan.model.family.no_speech_token
        if token is None:
            return not self.plan.options.vad and no_speech.detector_hears_nothing(self.span)
        logits = self._after_start()
        return math.exp(logits[token] - log_sum_exp(logits)) > no_speech.NO_SPEECH_CHANCE

    def _after_start(self) -> Floats:
        self.decoder.rewind(0)
        logits: Floats = self.decoder.advance([[self.plan.model.family.start_token]]).logits[0]
        return logits


def likeliest(chances: Mapping[str, float]) -> str | None:
    return max(chances, key=chances.__getitem__, default=None)
