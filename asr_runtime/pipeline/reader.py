"""Reads one span: a first attempt, and retries in a fixed order while a guard objects."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from asr_runtime.audio.spans import Span
from asr_runtime.decoding.guards import Fault
from asr_runtime.decoding.search import SPARE_ROWS
from asr_runtime.engine.protocol import Engine
from asr_runtime.pipeline import no_speech
from asr_runtime.pipeline.hearing import Hearing, Impression, likeliest, prepare
from asr_runtime.pipeline.plan import Plan
from asr_runtime.pipeline.reading import Reading
from asr_runtime.transcript import Segment

RETRY_BEAM = 5
MOST_SPLITS = 3
MIXED_CHANCE = 0.05
# In seconds.
SHORTEST_SPLIT = 3.0
SHORTEST_SENTENCE = 1.0
NOTABLE_SPEECH = 0.15  # Less clear speech than this, without words, is not worth a warning.


class Heard(NamedTuple):
    span: Span
    language: str | None  # The one that it was read in.
    chances: Mapping[str, float]  # Of each language; empty where none was detected.
    readings: list[Reading]  # Several where it was split.

    @classmethod
    def nothing(cls, span: Span, language: str | None) -> Heard:
        return cls(span, language, {}, [Reading(span=span, language=language)])

    def segments(self, *, with_words: bool) -> list[Segment]:
        return [s for reading in self.readings for s in reading.segments(with_words=with_words)]

    def warnings(self) -> list[str]:
        warnings = []
        for reading in self.readings:
            span = reading.span
            place = f"{span.speech_start:.1f} to {span.end:.1f} s"
            if reading.words and reading.fault:
                warnings.append(f"{place}: the text {reading.fault.value}")
            elif not reading.words and span.clear_seconds >= NOTABLE_SPEECH and not span.is_silent:
                warnings.append(f"{place}: no words were found in what may be speech")
        return warnings


@dataclass(frozen=True)
class Reader:
    plan: Plan
    check: Callable[[], None] = lambda: None  # Called between steps; raises to abandon the span.
    engine: Engine | None = None  # Where it is a worker's, and not the one that suits the moment.

    def read(self, span: Span, first: Impression | None = None) -> list[Heard]:
        """In the language given, or else the likeliest. A span that mixes two comes in parts."""
        heard = self._read(span, self.plan.given_language, first=first)
        parts = self._by_language(span, heard.chances, MOST_SPLITS)
        return [heard] if len(parts) == 1 else [self._read(part, None) for part, _ in parts]

    def read_again(self, heard: Heard, language: str | None) -> Heard:
        """In another language, if it was not read in that one."""
        if language == heard.language:
            return heard
        return self._read(heard.span, language)._replace(chances=heard.chances)

    @contextmanager
    def hear(self, span: Span, *, exact: bool = False) -> Iterator[Hearing]:
        self.check()
        plan, options = self.plan, self.plan.options
        span, window = prepare(plan, span, exact=exact)
        engine = self.engine or plan.model.crew.engine_for_now()
        with engine.start(window, max(options.beam_size, RETRY_BEAM) + SPARE_ROWS) as decoder:
            yield Hearing(plan, span, window, decoder, self.check)

    def _read(
        self,
        span: Span,
        language: str | None,
        splits: int = MOST_SPLITS,
        first: Impression | None = None,
    ) -> Heard:
        if no_speech.cannot_be_speech(span):
            return Heard.nothing(span, language)
        heard = self._read_whole(span, language, first or self._impression(span, language))
        (whole,) = heard.readings
        if not (whole.fault and splits and span.seconds >= SHORTEST_SPLIT):
            return heard
        # Halves are seldom surer than the whole, so low confidence earns one split only.
        splits = 0 if whole.fault is Fault.UNSURE else splits - 1
        parts = (self._read(half, heard.language, splits) for half in span.halves())
        halves = [reading for part in parts for reading in part.readings]
        return heard._replace(readings=halves) if _improves(halves, whole) else heard

    def _impression(self, span: Span, given: str | None, *, exact: bool = False) -> Impression:
        with self.hear(span, exact=exact) as hearing:
            language, chances = hearing.choose_language(given)
            reading = hearing.attempt(language, self.plan.options.beam_size)
            return hearing.impression(reading, chances)

    def _read_whole(self, span: Span, given: str | None, first: Impression) -> Heard:
        """The usual window, the exact one, a beam, and then no prompt or hotwords."""
        reading = first.reading
        if first.is_noise or (first.seems_wordless and first.exact):
            return Heard.nothing(span, reading.language)
        if (first.seems_wordless or reading.fault) and not first.exact:
            # Folding can cause either doubt, so neither is believed until it is ruled out.
            return self._read_whole(span, given, self._impression(span, given, exact=True))
        if reading.fault:
            with self.hear(span, exact=True) as hearing:
                reading = self._best_retry(hearing, reading)
        return Heard(span, reading.language, first.chances, [reading])

    def _best_retry(self, hearing: Hearing, first: Reading) -> Reading:
        attempts, width = [first], self.plan.options.beam_size
        if width < RETRY_BEAM:
            attempts.append(hearing.attempt(first.language, RETRY_BEAM))
        if attempts[-1].fault and (self.plan.prompt or self.plan.hotwords):
            attempts.append(hearing.attempt(first.language, width, hinted=False))
        return min(attempts, key=_rank)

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
            with self.hear(half) as hearing:
                chances = hearing.language_chances()
            parts += self._by_language(half, chances, splits - 1)
        return parts if len({language for _, language in parts}) > 1 else whole


def _harm(reading: Reading) -> int:
    return reading.fault.harm if reading.fault else -1


def _lacks_words(reading: Reading) -> bool:
    return _harm(reading) >= Fault.TOO_SHORT.harm


def _rank(reading: Reading) -> tuple[int, float]:
    """Of two readings that both lack words, the fuller is better; otherwise the surer."""
    merit = len(reading.text) if _lacks_words(reading) else reading.hypothesis.confidence
    return _harm(reading), -merit


def _improves(halves: list[Reading], whole: Reading) -> bool:
    if all(half.words and not half.fault for half in halves):
        return True
    return _lacks_words(whole) and sum(len(half.text) for half in halves) > len(whole.text)
