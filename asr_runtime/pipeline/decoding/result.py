"""What was found in a span."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import Attempt, Fault
from asr_runtime.text.scripts import ends_sentence
from asr_runtime.text.words import TimedWord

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
    language: str | None  # The one that it was decoded in.
    language_probs: Mapping[str, float] = field(default_factory=dict)  # Empty unless detected.
    attempt: Attempt = field(default_factory=Attempt)  # With words in the recording's time.
    model: str | None = None  # The name of the one that wrote it.
    is_language_read: bool = False  # From its text, by a model that needs to be told none.
    is_checked: bool = False  # Whether a second model has heard its doubts.
    notes: tuple[str, ...] = ()  # Warnings that concern only a moment of it.
    split_into: tuple[SpanResult, ...] = ()  # Where its parts did better; their text then counts.
    shortfalls: tuple[Shortfall, ...] = ()
    unwritten_seconds: float = 0.0  # Of speech in a language that no model at hand seems to know.

    @property
    def parts(self) -> tuple[SpanResult, ...]:
        return self.split_into or (self,)

    @property
    def is_open(self) -> bool:
        """Whether its last sentence may go on in the next span."""
        if not self.attempt.words or self.attempt.fault:
            return False
        last = self.attempt.words[-1]
        trails_off = last.text.endswith(("...", "\u2026"))
        return trails_off or not ends_sentence(last.text) or last.logprobs[-1] < SURE_STOP

    @property
    def word_confidence(self) -> float:
        """Of its own words, where the attempt's is that of a whole joined span. 0 without any."""
        logprobs = [logprob for word in self.attempt.words for logprob in word.logprobs]
        return mean_probability(logprobs) if logprobs else 0.0

    def by_piece(self) -> list[SpanResult]:
        """One for each piece of a joined span, with the words that begin in it."""
        words, pieces = self.attempt.words, self.span.pieces
        starts = [word.start for word in words]
        cuts = [0, *(bisect_left(starts, piece.end) for piece in pieces[:-1]), len(words)]
        attempts = (replace(self.attempt, words=words[a:b]) for a, b in pairwise(cuts))
        return [replace(self, span=p, attempt=a) for p, a in zip(pieces, attempts, strict=True)]

    def between(self, first: int, last: int) -> SpanResult:
        """Those frames, with the words whose middles lie in them."""
        frame_at, words = self.span.frame_at, self.attempt.words
        own = tuple(w for w in words if first <= frame_at((w.start + w.end) / 2) < last)
        return replace(self.with_words(own), span=self.span.part(first, last))

    def with_words(self, words: tuple[TimedWord, ...]) -> SpanResult:
        return replace(self, attempt=replace(self.attempt, words=words))

    def with_fault(self, fault: Fault) -> SpanResult:
        """For each of its parts that has none."""
        attempt = replace(self.attempt, fault=self.attempt.fault or fault)
        return replace(
            self, attempt=attempt, split_into=tuple(p.with_fault(fault) for p in self.split_into)
        )

    def warnings(self) -> Iterator[str]:
        for part in self.parts:
            if part.attempt.words and (fault := part.attempt.fault):
                yield warning(part.span.speech_start, part.span.end, f"the text {fault.value}")
            elif part.attempt.fault is Fault.FOREIGN and part.notes:
                yield warning(
                    part.span.speech_start, part.span.end, f"the speech {Fault.FOREIGN.value}"
                )
            yield from part.notes


def warning(start: float, end: float, problem: str) -> str:
    return f"{start:.1f} to {end:.1f} s: {problem}"


def mean_probability(logprobs: Sequence[float]) -> float:
    return min(round(math.exp(fmean(logprobs)), PROBABILITY_DIGITS), 1.0)
