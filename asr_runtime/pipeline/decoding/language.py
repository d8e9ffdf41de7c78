"""Decides each span's language: which are possible, which it seems, and when to believe that."""

import math
from collections.abc import Callable, Mapping, Sequence

from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import EncodedSpan, Fault, ModelInfo
from asr_runtime.pipeline.decoding.result import SpanResult

Probs = Mapping[str, float]  # For each language.

# A span this long and this clear is in its own language, whatever surrounds it.
SURE_PROB = 0.95
SURE_SECONDS = 2.0
# Evidence is seconds of speech times the lead in probability. One span cannot supply enough.
MOST_SECONDS_COUNTED = 4.0
EVIDENCE_TO_SWITCH = 4.5
MOST_WAITING = 6
MIXED_PROB = 0.05  # A second language that is this likely may be spoken in a part of the span.
LEAST_PROB = 0.5
NEVER_RULED_OUT = 0.02  # turbo is sure of Icelandic in some Hindi, Turkish and Vietnamese.
NATIVE_CONFIDENCE = 0.75  # Of the words of a language that a model knows, and was told.
SHORTEST_SENTENCE = 1.0  # Seconds.


def candidate_languages(info: ModelInfo, asked: tuple[str, ...]) -> tuple[str, ...]:
    """One is taken as given, and several are detected among."""
    languages = asked or info.languages
    if info.detects_language or len(languages) < 2:
        return languages
    known = tuple(code for code in languages if code in info.languages)
    return known if len(known) == 1 else ()


def detect_language(
    encoded: EncodedSpan,
    span: Span,
    given: str | None,
    candidates: Sequence[str],
    prior: Probs | None = None,
) -> SpanResult:
    """The start of a span's result: the language to decode it in, and no words yet."""
    if given or len(candidates) < 2:
        return SpanResult(span, given)
    probs = encoded.language_probs(candidates)
    if prior:
        probs = normalised(
            {code: (p + NEVER_RULED_OUT) * prior.get(code, 0.0) for code, p in probs.items()}
        )
    return SpanResult(span, likeliest(probs), probs)


def likeliest(probs: Probs) -> str:
    return max(probs, key=probs.__getitem__)


def normalised(weights: Probs) -> dict[str, float]:
    total = sum(weights.values()) or 1.0
    return {code: weight / total for code, weight in weights.items()}


def split_by_language(
    result: SpanResult, detect: Callable[[Span], SpanResult], splits: int
) -> list[SpanResult]:
    """Two languages in one span share the probability, and either would translate the other."""
    if splits and _hides_another_language(result, detect):
        return [SpanResult(piece, None) for piece in result.span.pieces]
    if not splits or sum(p >= MIXED_PROB for p in result.language_probs.values()) < 2:
        return [result]
    halves = result.span.halves(margin=0.1)
    if len(halves) < 2 or min(half.speech_seconds for half in halves) < SHORTEST_SENTENCE:
        return [result]
    parts = [p for half in halves for p in split_by_language(detect(half), detect, splits - 1)]
    is_mixed = len({part.language for part in parts}) > 1
    return parts if is_mixed and any(_rules_out(p, result.language) for p in parts) else [result]


def _rules_out(part: SpanResult, language: str | None) -> bool:
    """An accent shares the probability too, and its parts differ only by chance."""
    probs = part.language_probs
    return not probs or (
        probs.get(language or "", 0) < MIXED_PROB and max(probs.values()) >= LEAST_PROB
    )


def _hides_another_language(result: SpanResult, detect: Callable[[Span], SpanResult]) -> bool:
    """A foreign sentence among joined ones is skipped, or else written without confidence."""
    if not result.language_probs or len(result.span.pieces) < 2:
        return False
    odd = (
        detect(piece.span)
        for piece in result.by_piece()
        if piece.span.speech_seconds >= SURE_SECONDS and piece.word_confidence < NATIVE_CONFIDENCE
    )
    return any(piece.language != result.language and _is_own(piece) for piece in odd)


def with_language_doubt(result: SpanResult) -> SpanResult:
    """A model that is told the wrong language writes fluent text in it all the same."""
    probability = result.language_probs.get(result.language or "", 1.0)
    is_doubted = probability < LEAST_PROB and not result.is_language_read
    return result.with_fault(Fault.WRONG_LANGUAGE) if is_doubted else result


def provisional_language(result: SpanResult, recent: str | None) -> tuple[str | None, bool]:
    """For a span that is still growing: the language for now, and whether it may yet change."""
    is_long = result.span.speech_seconds >= SURE_SECONDS
    language = result.language if _is_own(result) else recent or result.language
    return language, not is_long and result.language != recent


class LanguageTracker:
    """Holds back spans that disagree with the recording until it is clear who is right."""

    def __init__(self) -> None:
        self.current: str | None = None
        self._waiting: list[SpanResult] = []
        self._dissent: list[SpanResult] = []  # Since a span last agreed with the current language.

    @property
    def undecided_from(self) -> float:
        """The start of the first span that is held back."""
        return self._waiting[0].span.start if self._waiting else math.inf

    def add(self, result: SpanResult) -> list[tuple[SpanResult, str | None]]:
        """The spans that are now decided, in order, each with its language."""
        self._waiting.append(result)
        if not result.language_probs:
            if len(self._waiting) == 1:
                return self._release(None)
            return self.finish() if len(self._waiting) >= MOST_WAITING else []
        self._dissent = [*self._dissent[1 - MOST_WAITING :], result]
        leader, evidence = self._challenger()
        if result.language == self.current:
            self._dissent = []
        elif evidence >= EVIDENCE_TO_SWITCH:
            self.current, self._dissent = leader, []
        elif _is_own(result):
            if self.current is None:
                self.current, self._dissent = result.language, []
        elif len(self._waiting) < MOST_WAITING:
            return []
        return self.finish()

    def decide_now(self, result: SpanResult) -> str | None:
        """For live audio, which cannot wait. The choice is provisional until there is evidence."""
        decided = self.add(result) or self._release(self.current or self._challenger()[0])
        return decided[0][1]

    def finish(self) -> list[tuple[SpanResult, str | None]]:
        if self.current is None and self._dissent:
            self.current = self._challenger()[0]
        return self._release(self.current)

    def _release(self, language: str | None) -> list[tuple[SpanResult, str | None]]:
        waiting, self._waiting = self._waiting, []
        return [
            (result, result.language if _is_own(result) or not result.language_probs else language)
            for result in waiting
        ]

    def _challenger(self) -> tuple[str, float]:
        """The language that the dissenting spans favour, and by how much over the current one."""
        evidence: dict[str, float] = {}
        for result in self._dissent:
            weight = min(result.span.speech_seconds, MOST_SECONDS_COUNTED)
            for language, probability in result.language_probs.items():
                evidence[language] = evidence.get(language, 0) + weight * probability
        leader = likeliest(evidence)
        return leader, evidence[leader] - evidence.get(self.current or "", 0)


def _is_own(result: SpanResult) -> bool:
    probability = result.language_probs.get(result.language or "", 0)
    return probability >= SURE_PROB and result.span.speech_seconds >= SURE_SECONDS
