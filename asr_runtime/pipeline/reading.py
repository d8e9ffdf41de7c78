"""A hypothesis about a span, as words in time, and then as segments."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.audio.spans import Span, frame_levels, runs
from asr_runtime.decoding import alignment
from asr_runtime.decoding.guards import Fault
from asr_runtime.decoding.hypothesis import Hypothesis
from asr_runtime.families.base import Window
from asr_runtime.scripts import ends_clause, ends_sentence, group_words, is_spoken, width
from asr_runtime.transcript import Segment, Word

if TYPE_CHECKING:
    from asr_runtime.model import Model

# In seconds.
SHORTEST_PAUSE = 0.12  # Shorter silences occur inside words.
UTTERANCE_PAUSE = 0.5
SEGMENT_PAUSE = 0.8  # Ends a segment even in the middle of a sentence.
# A pause more likely follows punctuation, by as much as a word's time can be wrong.
ALIGNED_PULL = 0.1
GUESSED_PULL = 0.8
PROBABILITY_DIGITS = 4


@dataclass(frozen=True, kw_only=True)
class Reading:
    span: Span
    language: str | None
    hypothesis: Hypothesis = field(default_factory=Hypothesis)
    words: tuple[Word, ...] = ()
    groups: tuple[range, ...] = ()  # The tokens of each word.
    fault: Fault | None = None

    @property
    def text(self) -> str:
        return "".join(word.text for word in self.words).strip()

    def speech_per_word(self) -> list[tuple[str, float]]:
        """All detected speech in seconds, each part with the word that began last before it."""
        starts = [round((word.start - self.span.start) / FRAME_SECONDS) for word in self.words[1:]]
        seconds = (int(part.sum()) * FRAME_SECONDS for part in np.split(self.span.voiced, starts))
        return list(zip([word.text for word in self.words] or [""], seconds, strict=True))

    def segments(self, *, with_words: bool) -> list[Segment]:
        """One for each sentence, or stretch between pauses."""
        gaps = [after.start - before.end for before, after in pairwise(self.words)]
        ends = [
            index + 1
            for index, gap in enumerate(gaps)
            if gap >= SEGMENT_PAUSE or self._ends_sentence(index)
        ]
        segments = []
        for first, last in pairwise([0, *ends, len(self.words)] if self.words else []):
            opener, *others = self.words[first:last]
            words = (replace(opener, text=opener.text.lstrip()), *others)
            is_last = last == len(self.words)
            logprobs = self.hypothesis.logprobs[
                self.groups[first].start : None if is_last else self.groups[last].start
            ]
            segments.append(
                Segment(
                    start=words[0].start,
                    end=words[-1].end,
                    text="".join(word.text for word in words),
                    language=self.language,
                    confidence=_probability(logprobs),
                    doubtful=self.fault is not None,
                    words=words if with_words else (),
                    ends_utterance=(
                        self.span.ends_utterance if is_last else gaps[last - 1] >= UTTERANCE_PAUSE
                    ),
                )
            )
        return segments

    def _ends_sentence(self, index: int) -> bool:
        return (
            ends_sentence(self.words[index].text)
            and not self.words[index + 1].text.strip()[0].islower()
        )


def read_hypothesis(
    model: Model, span: Span, language: str | None, hypothesis: Hypothesis, window: Window
) -> Reading:
    reading = Reading(span=span, language=language, hypothesis=hypothesis)
    pieces = model.vocabulary.pieces(hypothesis.tokens)
    if not is_spoken("".join(pieces)):  # Dots or notes of music are how a model says "no words".
        return reading
    groups = group_words(pieces)
    texts = ["".join(pieces[group.start : group.stop]).rstrip() for group in groups]
    speech = _speech(span)
    if hypothesis.alignment:
        # Punctuation attends to anything, so it is left out.
        rows = [[at for at in group if is_spoken(pieces[at]) or not pieces[at]] for group in groups]
        attention = window.over_audio(np.array(hypothesis.alignment))
        edges, pull = (
            alignment.word_edges(attention, rows, model.family.frame_seconds),
            ALIGNED_PULL,
        )
    else:
        edges, pull = alignment.even_edges([width(text) for text in texts], speech), GUESSED_PULL
    pulls = [0.0, *(pull * (ends_sentence(text) + ends_clause(text) / 2) for text in texts)]
    times = alignment.on_speech(edges, speech, pulls)
    words = (
        Word(
            start=_rounded_down(span.start + start),
            end=_rounded_down(span.start + end),
            text=text,
            probability=_probability(hypothesis.logprobs[group.start : group.stop]),
        )
        for group, text, (start, end) in zip(groups, texts, times, strict=True)
    )
    return replace(reading, words=tuple(words), groups=tuple(groups))


def _speech(span: Span) -> list[alignment.Interval]:
    """The stretches between pauses, in seconds from the span's start."""
    voiced = span.voiced
    if voiced.all():  # No detector has marked the pauses, so loudness must.
        levels = frame_levels(span.samples)
        voiced = levels > max(2 * np.quantile(levels, 0.05), 0.003 * levels.max())
        if voiced.mean() < 0.05:
            voiced = span.voiced
    stretches: list[alignment.Interval] = []
    for first, last in runs(voiced):
        start, end = first * FRAME_SECONDS, min(last * FRAME_SECONDS, span.seconds)
        if stretches and start - stretches[-1][1] < SHORTEST_PAUSE:
            start = stretches.pop()[0]
        stretches.append((start, end))
    return stretches or [(0.0, span.seconds)]


def _rounded_down(seconds: float) -> float:
    """To milliseconds; down, so that no time lies past the end of the audio."""
    return math.floor(seconds * 1000 + 1e-6) / 1000


def _probability(logprobs: tuple[float, ...]) -> float:
    return min(round(math.exp(fmean(logprobs)), PROBABILITY_DIGITS), 1.0)
