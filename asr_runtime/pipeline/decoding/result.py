"""What was found in a span."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import Attempt, Fault
from asr_runtime.text.scripts import ends_sentence
from asr_runtime.text.words import Words

SURE_STOP = math.log(0.6)  # Of a sentence's last mark. Below this, the sentence may go on.
PROBABILITY_DIGITS = 4


class Shortfall(NamedTuple):
    """The best model for a job could not be had."""

    wanted: str
    used: str | None
    purpose: str = ""  # Empty where the job is to write.

    @property
    def warning(self) -> str:
        """Without the reason, which may name this machine's folders. That is logged."""
        job = f"was used {self.purpose}" if self.purpose else "wrote text"
        outcome = f"{self.used} {job} in its place" if self.used else f"nothing {job}"
        return f"{self.wanted} could not be had, so {outcome}"


@dataclass(frozen=True)
class SpanResult:
    span: Span
    language: str | None
    attempt: Attempt = field(default_factory=Attempt)  # With words in the recording's time.
    model: str | None = None  # The name of the one that wrote it.
    heard_probs: Mapping[str, float] = field(default_factory=dict)  # Of languages, by that model.
    evidence: Mapping[str, float] = field(default_factory=dict)  # Log-odds, from all witnesses.
    language_probability: float = 0.0  # Once its neighbours have had their say.
    is_told: bool = False  # Whether its model writes the language that it is told, right or not.
    is_checked: bool = False  # Whether a second model has heard its doubts.
    notes: tuple[str, ...] = ()  # Warnings that concern only a moment of it.
    shortfalls: tuple[Shortfall, ...] = ()
    unwritten_seconds: float = 0.0  # Of speech in a language that no model at hand seems to know.
    spare: float = 0.0  # How many more times its length may be encoded.

    @property
    def words(self) -> Words:
        return self.attempt.words

    @property
    def is_sound(self) -> bool:
        return bool(self.words) and not self.attempt.fault

    @property
    def is_open(self) -> bool:
        """Whether its last sentence may go on in the next span."""
        if not self.is_sound:
            return False
        last = self.words[-1]
        trails_off = last.text.endswith(("...", "\u2026"))
        return trails_off or not ends_sentence(last.text) or last.logprobs[-1] < SURE_STOP

    @property
    def word_confidence(self) -> float:
        """Of its own words, where the attempt's is that of a whole joined span. 0 without any."""
        logprobs = [logprob for word in self.words for logprob in word.logprobs]
        return mean_probability(logprobs) if logprobs else 0.0

    def by_piece(self) -> list[SpanResult]:
        """One for each piece of a joined span, with the words that begin in it."""
        words, pieces = self.words, self.span.pieces
        starts = [word.start for word in words]
        cuts = [0, *(bisect_left(starts, piece.end) for piece in pieces[:-1]), len(words)]
        parts = (self.with_words(words[a:b]) for a, b in pairwise(cuts))
        return [replace(part, span=piece) for piece, part in zip(pieces, parts, strict=True)]

    def between(self, first: int, last: int) -> SpanResult:
        """Those frames, with the words whose middles lie in them."""
        if (first, last) == (0, len(self.span.voiced)):
            return self
        own = tuple(word for word in self.words if first <= self.span.frame_at(word.middle) < last)
        return replace(self.with_words(own), span=self.span.part(first, last))

    def with_words(self, words: Words) -> SpanResult:
        return replace(self, attempt=replace(self.attempt, words=words))

    def with_fault(self, fault: Fault | None) -> SpanResult:
        return replace(self, attempt=replace(self.attempt, fault=fault))

    def warnings(self) -> tuple[str, ...]:
        fault, span = self.attempt.fault, self.span
        if not (fault and (self.words or (fault is Fault.FOREIGN and self.notes))):
            return self.notes
        problem = f"the {'text' if self.words else 'speech'} {fault.value}"
        return warning(span.speech_start, span.end, problem), *self.notes


def warning(start: float, end: float, problem: str) -> str:
    return f"{start:.1f} to {end:.1f} s: {problem}"


def mean_probability(logprobs: Sequence[float]) -> float:
    return min(round(math.exp(fmean(logprobs)), PROBABILITY_DIGITS), 1.0)
