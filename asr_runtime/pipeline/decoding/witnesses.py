"""Gathers the signs of each phrase's language. A dearer witness is asked only if need be."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from asr_runtime.audio.speech.phrases import at_long_pauses, phrases_of
from asr_runtime.pipeline.decoding import language, no_speech
from asr_runtime.pipeline.decoding.hearings import Hearings
from asr_runtime.pipeline.decoding.identify import (
    is_stray_english,
    language_shown,
    text_language_probs,
)
from asr_runtime.pipeline.decoding.language import LanguageTracker, Odds, Signs, likeliest
from asr_runtime.pipeline.decoding.plan import Plan
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.support.tensors import Array
from asr_runtime.text.scripts import letters
from asr_runtime.text.words import texts_of

SURE = 0.95  # The probability of a language at which no other witness is asked.
WORTH_WRITING = 0.15  # That of all which only a Whisper writes, at which one hears the stretch.
FLUENT = 0.75  # The confidence of a model's words in a language that it knows, and was told.


class Witnesses:
    def __init__(self, first: SpanResult, plan: Plan, hearings: Hearings, recent: Odds) -> None:
        self._first, self._plan, self._hearings, self._recent = first, plan, hearings, recent
        self._languages = plan.languages
        span = first.span
        self._edges = [part for each in phrases_of(span) for part in at_long_pauses(span, *each)]
        self._phrases = [first.between(*edges) for edges in self._edges]
        self._signs = [*map(self._first_signs, self._phrases)]
        self._sounds: Array = np.zeros((len(self._phrases), len(self._languages)))
        self._unwritable: Collection[str] = ()
        # Accents beside English words show that the first model may have begun to translate.
        texts = texts_of(first.words)
        has_english = any(is_stray_english(text, None) for text in texts)
        self._may_translate = has_english and sum(not letters(t).isascii() for t in texts) > 1

    def stretches(self) -> list[SpanResult]:
        """The first hearing, cut where its language changes, and with the evidence for each."""
        if self._plan.lead.info.detects_language:
            self._ask_lead()
        elif unsure := self._unsure():
            self._ask_identifier(unsure)
            self._ask_checker(unsure if self._unwritable else self._unsure())
            self._ask_writer()
        return [self._stretch(code, run) for code, run in self._runs()]

    def _first_signs(self, phrase: SpanResult) -> Signs:
        lead = self._plan.lead.info
        return Signs() if lead.detects_language else Signs(*self._reading(phrase, lead.languages))

    def _reading(self, heard: SpanResult, own: Collection[str]) -> tuple[Array, Array, Array]:
        """The signs in the words of a model that names no language."""
        size = math.log1p(heard.span.speech_seconds) if heard.words else 0.0
        known = size * np.array([code in own for code in self._languages])
        if not heard.words:
            return known, known, known
        probs = text_language_probs(heard.attempt.text, [*own])
        text = language.logarithms(probs, self._languages) - math.log(max(probs.values()))
        return known, known * _fluency(heard), known * text * heard.word_confidence

    def _ask_lead(self) -> None:
        """Two languages in a span share its probability, or one is skipped or written unsurely."""
        probs, seconds = self._first.heard_probs, self._first.span.speech_seconds
        whole = language.sound_evidence(probs, self._languages, seconds)
        prior = language.prior(self._languages)
        shares = [share * math.exp(prior[code]) for code, share in probs.items()]
        is_mixed = max(shares, default=0) < SURE * sum(shares)
        for at, phrase in enumerate(self._phrases):
            own = phrase.span.speech_seconds
            is_asked = self._phrases[1:] and (is_mixed or is_lost(phrase))
            heard = self._hearings.identify(self._plan.lead, phrase.span) if is_asked else None
            self._sounds[at] = (
                language.sound_evidence(heard.heard_probs, self._languages, own)
                if heard and heard.heard_probs
                else whole * own / seconds
            )

    def _ask_identifier(self, unsure: list[int]) -> None:
        if not (identifier := self._plan.identifier()):
            self._unwritable = {*self._languages} - {*self._plan.lead.info.languages}
            return
        english = np.array([code == "en" for code in self._languages])
        for at in unsure:
            heard = self._hearings.identify(identifier, span := self._phrases[at].span)
            if heard and heard.heard_probs:
                sound = language.logarithms(heard.heard_probs, self._languages)
                self._add(at, Signs(sound=sound, accent=english * math.log1p(span.speech_seconds)))

    def _ask_checker(self, unsure: list[int]) -> None:
        plan, lead = self._plan, self._plan.lead.info
        for at in unsure:
            phrase, belief = self._phrases[at], self._belief(at)
            if language.probability(belief, plan.checked_languages) < 1 - SURE:
                continue
            checker = plan.checker(lead.name, None)
            if not (checker and (heard := self._hearings.rehear(checker, phrase.span, None))):
                continue
            known, fluent, text = self._reading(heard, checker.info.languages)
            self._add(at, Signs(checker_known=known, checker_fluent=fluent, checker_text=text))
            if heard.word_confidence >= FLUENT:
                is_surer = heard.word_confidence > phrase.word_confidence
                if is_surer and likeliest(belief) == "en":  # Unlike the first, it never translates.
                    self._signs[at] = self._signs[at]._replace(text=text)
                self._unwritable = {*self._unwritable} - {*checker.info.languages}

    def _ask_writer(self) -> None:
        """A Whisper that may have to write a stretch names its language in the same hearing."""
        plan = self._plan
        for _, run in self._runs() if plan.identifier() else ():
            stretch = self._stretch(None, run)
            expected = LanguageTracker(self._recent).expected(self._languages)
            expected = {code: own + stretch.evidence[code] for code, own in expected.items()}
            others = {c: own for c, own in expected.items() if c not in plan.checked_languages}
            others = {c: own for c, own in others.items() if c not in plan.lead.info.languages}
            if language.probability(expected, others) < WORTH_WRITING:
                continue
            writer = plan.general_writer(likeliest(others))
            heard = self._hearings.rehear(writer, stretch.span, None, expected=expected)
            if heard and heard.heard_probs and writer is not plan.identifier():
                sound = language.logarithms(heard.heard_probs, self._languages)
                written = language_shown(heard.attempt.text, self._languages) or heard.language
                fluent = np.array([code == written for code in self._languages]) * _fluency(heard)
                own = Signs(writer_sound=sound, writer_fluent=fluent)
                for at in run:
                    earlier = self._signs[at]._replace(accent=0.0).evidence()
                    self._signs[at] = own._replace(earlier=earlier)

    def _add(self, at: int, signs: Signs) -> None:
        self._signs[at] = Signs(*map(np.add, self._signs[at], signs))

    def _evidence(self, places: Collection[int]) -> dict[str, float]:
        total = np.sum([self._signs[at].evidence() + self._sounds[at] for at in places], axis=0)
        pairs = zip(self._languages, total.tolist(), strict=True)
        return {code: -math.inf if code in self._unwritable else own for code, own in pairs}

    def _belief(self, at: int) -> Odds:
        """Its own evidence, where the rest of the span is the speech before it."""
        tracker = LanguageTracker(self._recent)
        if others := {*range(len(self._phrases))} - {at}:
            tracker.add(self._evidence(others))
        own = self._evidence([at])
        return {code: odds + own[code] for code, odds in tracker.expected(own).items()}

    def _unsure(self) -> list[int]:
        """All of them where the span seems to mix languages."""
        beliefs = [*map(self._belief, range(len(self._phrases)))]
        found = {*map(likeliest, beliefs)}
        is_mixed = len(found) > 1 or (self._may_translate and "en" in found)
        return [
            at
            for at, (belief, phrase) in enumerate(zip(beliefs, self._phrases, strict=True))
            if (phrase.words or no_speech.seems_spoken(phrase.span))
            and (is_mixed or language.probability(belief, [likeliest(belief)]) < SURE)
        ]

    def _runs(self) -> Iterator[tuple[str | None, list[int]]]:
        places = range(len(self._phrases))
        verdicts = LanguageTracker(self._recent).decide(self._evidence([at]) for at in places)
        return ((code, [*run]) for code, run in groupby(places, lambda at: verdicts[at].language))

    def _stretch(self, code: str | None, run: list[int]) -> SpanResult:
        stretch = self._first.between(self._edges[run[0]][0], self._edges[run[-1]][1])
        return replace(stretch, language=code, evidence=self._evidence(run))


def _fluency(heard: SpanResult) -> float:
    """It rises steeply as the confidence nears 1, and is 0 at FLUENT."""
    return -math.log((1.05 - heard.word_confidence) / (1.05 - FLUENT))


def is_lost(heard: SpanResult) -> bool:
    """Whether a sentence of clear speech got no words, or only unsure ones."""
    return heard.word_confidence < FLUENT and no_speech.is_sentence(heard.span)
