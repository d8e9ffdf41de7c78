"""What was found in a span, and the segments and warnings that follow from it."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import fmean

from asr_runtime.model import Attempt, TimedWord
from asr_runtime.pipeline.no_speech import is_clear_speech
from asr_runtime.text.scripts import ends_sentence
from asr_runtime.transcript import Segment, Word
from asr_runtime.vad.spans import UTTERANCE_PAUSE, Span

SEGMENT_PAUSE = 0.8  # Seconds. Ends a segment even in the middle of a sentence.
PROBABILITY_DIGITS = 4


@dataclass(frozen=True)
class SpanResult:
    span: Span
    language: str | None  # The one that it was decoded in.
    language_probs: Mapping[str, float] = field(default_factory=dict)  # Empty unless detected.
    attempt: Attempt = field(default_factory=Attempt)  # With words in the recording's time.
    split_into: tuple[SpanResult, ...] = ()  # Where its parts did better; their text then counts.

    @property
    def parts(self) -> tuple[SpanResult, ...]:
        return self.split_into or (self,)

    @property
    def is_overlooked(self) -> bool:
        """Whether it is clearly speech, and yet has no words."""
        return not (self.attempt.words or self.split_into) and is_clear_speech(self.span)

    @property
    def word_confidence(self) -> float:
        """Of its own words, where the attempt's is that of a whole joined span. 0 without any."""
        logprobs = [logprob for word in self.attempt.words for logprob in word.logprobs]
        return _probability(logprobs) if logprobs else 0.0

    def by_piece(self) -> list[SpanResult]:
        """One for each piece of a joined span, with the words that begin in it."""
        words, pieces = self.attempt.words, self.span.pieces
        starts = [word.start for word in words]
        cuts = [0, *(bisect_left(starts, piece.end) for piece in pieces[:-1]), len(words)]
        attempts = (replace(self.attempt, words=words[a:b]) for a, b in pairwise(cuts))
        return [replace(self, span=p, attempt=a) for p, a in zip(pieces, attempts, strict=True)]

    def with_words(self, words: tuple[TimedWord, ...]) -> SpanResult:
        return replace(self, attempt=replace(self.attempt, words=words))

    def segments(self) -> list[Segment]:
        """One for each sentence, or stretch between pauses."""
        return [segment for part in self.parts for segment in part._segments()]

    def warnings(self) -> Iterator[str]:
        for part in self.parts:
            span, attempt = part.span, part.attempt
            place = f"{span.speech_start:.1f} to {span.end:.1f} s"
            if attempt.words and attempt.fault:
                yield f"{place}: the text {attempt.fault.value}"
            elif part.is_overlooked:
                yield f"{place}: no words were found in what may be speech"

    def _segments(self) -> Iterator[Segment]:
        words = self.attempt.words
        ends = [at for at, pair in enumerate(pairwise(words), 1) if _ends_segment(*pair)]
        for first, last in pairwise([0, *ends, len(words)] if words else []):
            opener, *others = words[first:last]
            own = [opener._replace(text=opener.text.lstrip()), *others]
            logprobs = [logprob for word in own for logprob in word.logprobs]
            if last == len(words):
                logprobs += self.attempt.end_logprobs
                ends_utterance = self.span.ends_utterance
            else:
                ends_utterance = words[last].start - own[-1].end >= UTTERANCE_PAUSE
            yield Segment(
                start=own[0].start,
                end=own[-1].end,
                text="".join(word.text for word in own),
                language=self.language,
                confidence=_probability(logprobs),
                doubtful=self.attempt.fault is not None,
                words=tuple(map(_public, own)),
                ends_utterance=ends_utterance,
            )


def _ends_segment(word: TimedWord, following: TimedWord) -> bool:
    is_new_sentence = ends_sentence(word.text) and not following.text.strip()[0].islower()
    return is_new_sentence or following.start - word.end >= SEGMENT_PAUSE


def _public(word: TimedWord) -> Word:
    probability = _probability(word.logprobs)
    return Word(start=word.start, end=word.end, text=word.text, probability=probability)


def _probability(logprobs: Sequence[float]) -> float:
    return min(round(math.exp(fmean(logprobs)), PROBABILITY_DIGITS), 1.0)
