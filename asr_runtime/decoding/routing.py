"""Finds which stretches of a span belong to another model, and names the language of the rest.

The first listener knows when it is lost, so no other model is asked about what it is sure of.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.decoding import no_speech
from asr_runtime.decoding.config import DecodeConfig
from asr_runtime.decoding.decoder import SpanDecoder
from asr_runtime.decoding.language import LEAST_PROB, MIXED_PROB, SHORTEST_SENTENCE, normalised
from asr_runtime.decoding.plan import Plan
from asr_runtime.decoding.result import SpanResult, mean_probability
from asr_runtime.text.alignment import align
from asr_runtime.text.identify import text_language_probs
from asr_runtime.text.scripts import ends_sentence
from asr_runtime.text.words import Words, texts_of
from asr_runtime.vad.spans import Span, runs

# A model's probability, of its words or of a language. Parakeet's words stayed below it in every
# clip of six languages that it lacks, and were above it for nine in ten by learners of English.
SURE = 0.85
# What a language keeps that no witness heard, and the share that the lead's own keep.
UNHEARD, LOST = 0.002, 0.1
PAUSE_FRAMES = 5  # A language changes only at a pause this long.
LONGEST_BREATH = 0.9  # Seconds of pause within a sentence.
SHORTEST_PHRASE = 1.5  # Seconds of speech.
FEWEST_WORDS = 4  # That show a sentence's language.

Probs = Mapping[str, float]


class Stretch(NamedTuple):
    first: int  # In frames.
    last: int
    writer: DecodeConfig
    probs: Probs | None = None  # Of its language, as the witnesses heard it.


class Router(NamedTuple):
    plan: Plan
    decoder: Callable[[DecodeConfig], SpanDecoder]

    def stretches(self, first: SpanResult) -> list[Stretch]:
        """They cover the span. `first` is the lead's first attempt at it."""
        lead, span = self.plan.lead, first.span
        found: list[Stretch] = []
        phrases = _phrases(span)
        for is_unsure, group in groupby(phrases, partial(_is_unsure, first)):
            run = [Stretch(*phrase, lead) for phrase in group]
            if is_unsure:
                is_whole = len(run) == len(phrases)
                run = [
                    self._judge(first, each, is_whole=is_whole) for each in self._heard(span, run)
                ]
            # Such a writer knows every language, so it also takes the doubtful neighbours.
            general = next((e.writer for e in run if e.writer.info.detects_language), lead)
            found += (
                e._replace(writer=general) if e.writer is lead and not _is_sure(e) else e
                for e in run
            )
        groups = (list(group) for _, group in groupby(found, lambda each: each.writer))
        return [self._joined(group) for group in groups]

    def _heard(self, span: Span, phrases: list[Stretch]) -> list[Stretch]:
        """With their languages. One that is unclear is heard again with the rest of its breath."""
        heard: list[Stretch] = []
        for phrase in (each for phrase in phrases for each in _breaths(span, phrase)):
            phrase = phrase._replace(
                probs=self._heard_language(span.part(phrase.first, phrase.last))
            )
            if heard and _may_be_one(span, heard[-1], phrase):
                first = heard.pop().first
                probs = self._heard_language(span.part(first, phrase.last))
                phrase = phrase._replace(first=first, probs=probs)
            heard.append(phrase)
        return heard

    def _joined(self, group: list[Stretch]) -> Stretch:
        """The lead was lost there, which tells against its languages."""
        own = self.plan.lead.info.languages
        probs = {
            code: (UNHEARD + fmean((each.probs or {}).get(code, 0.0) for each in group))
            * (LOST if code in own else 1)
            for code in self.plan.candidates
        }
        return group[0]._replace(last=group[-1].last, probs=probs)

    def _judge(self, first: SpanResult, stays: Stretch, *, is_whole: bool) -> Stretch:
        """The cheapest witness that is sure decides. `is_whole` says that nothing near is sure."""
        plan, part = self.plan, first.span.part(stays.first, stays.last)
        if (probs := stays.probs) is None:
            return stays
        language = _likeliest(probs)
        if probs[language] >= SURE:
            return stays._replace(writer=plan.writer(language))
        if checker := plan.checker(plan.lead.info.name, None):
            heard = self.decoder(checker).hear(part, None)
            ours = tuple(w for w in first.attempt.words if part.start <= w.start < part.end)
            shared = len(align(texts_of(ours), texts_of(heard.words)))
            if shared > 1 and 2 * shared >= max(len(ours), len(heard.words)):
                return stays  # Two models do not make the same nonsense of a foreign language.
            if known := [code for code in checker.info.languages if code in plan.candidates]:
                read = text_language_probs(heard.text or "?", known)
                # Nonsense comes in Latin letters, so another script needs less to be believed.
                is_own = _likeliest(read) in plan.lead.info.languages
                if _sureness(heard.words) >= (SURE if is_own else LEAST_PROB):
                    return stays._replace(writer=plan.writer(_likeliest(read)), probs=read)
        is_likely, is_own = probs[language] >= LEAST_PROB, language in plan.lead.info.languages
        is_brief = part.speech_seconds < SHORTEST_SENTENCE
        if (is_likely and is_own and not is_whole) or (
            is_brief and (is_own or not (is_likely and is_whole))
        ):
            return stays
        others = {code: p for code, p in probs.items() if code not in plan.lead.info.languages}
        return stays._replace(writer=plan.general_writer(_likeliest(others)))

    def _heard_language(self, span: Span, among: Sequence[str] = ()) -> Probs | None:
        """None where no model can tell, or it hears no speech."""
        if not (config := self.plan.quickest()):
            return None
        known = [code for code in among or self.plan.candidates if code in config.info.languages]
        decoder = self.decoder(config)
        with decoder.encode(decoder.with_edges(span)) as encoded:
            is_wordless = (encoded.no_speech_prob() or 0) > no_speech.NO_SPEECH_PROB
            return None if is_wordless or not known else encoded.language_probs(known)

    def named(self, result: SpanResult) -> list[SpanResult]:
        """With the language that its text shows, and divided where that changes."""
        known = [code for code in self.plan.lead.info.languages if code in self.plan.candidates]
        return [
            self._with_language(each, known)
            for part in result.parts
            for each in _by_language(part, known)
        ]

    def _with_language(self, result: SpanResult, known: Sequence[str]) -> SpanResult:
        if not result.attempt.words:
            return result
        probs = text_language_probs(result.attempt.text, known)
        is_close = max(probs.values()) < SURE and result.span.speech_seconds >= SHORTEST_SENTENCE
        if is_close and (heard := self._heard_language(result.span, known)):
            probs = normalised(
                {code: p * (heard.get(code, 0.0) + UNHEARD) for code, p in probs.items()}
            )
        return replace(
            result, language=_likeliest(probs), language_probs=probs, is_language_read=True
        )


def _by_language(result: SpanResult, known: Sequence[str]) -> Iterator[SpanResult]:
    """A sentence whose language is not clear goes with the one before it."""
    words, span = result.attempt.words, result.span
    ends = [at for at, word in enumerate(words[:-1], 1) if ends_sentence(word.text)]
    cuts, current = [0], None
    for first, last in pairwise([0, *ends, len(words)] if ends else []):
        if last - first >= FEWEST_WORDS:
            probs = text_language_probs("".join(texts_of(words[first:last])), known)
            if probs[language := _likeliest(probs)] >= SURE:
                cuts += [first] if current not in (None, language) else []
                current = language
    frames = [0, *(span.frame_at(words[at].start) for at in cuts[1:]), len(span.voiced)]
    for (first, last), stretch in zip(pairwise([*cuts, len(words)]), pairwise(frames), strict=True):
        own = span.part(*stretch) if cuts[1:] else span
        yield replace(result.with_words(words[first:last]), span=own)


def _phrases(span: Span) -> list[tuple[int, int]]:
    """In frames, cut at pauses, and each with enough speech to tell its language by."""
    cuts = [0]
    for first, last in runs(~span.voiced):
        before, after = span.voiced[cuts[-1] : first], span.voiced[last:]
        shorter = min(before.sum(), after.sum()) * FRAME_SECONDS
        if last - first >= PAUSE_FRAMES and shorter >= SHORTEST_PHRASE:
            cuts.append((first + last) // 2)
    return list(pairwise([*cuts, len(span.voiced)]))


def _is_unsure(result: SpanResult, phrase: tuple[int, int]) -> bool:
    span, (first, last) = result.span, phrase
    words = [
        w for w in result.attempt.words if first <= span.frame_at(w.start / 2 + w.end / 2) < last
    ]
    part = span.part(first, last)
    is_speech = words or no_speech.is_mostly_clear(part)
    return bool(is_speech) and _sureness(tuple(words)) < SURE


def _breaths(span: Span, phrase: Stretch) -> list[Stretch]:
    """However brief, what a long pause sets apart may be another person's."""
    silences = runs(~span.voiced[phrase.first : phrase.last])
    inner = (
        (phrase.first + a, phrase.first + b)
        for a, b in silences
        if a and phrase.first + b < phrase.last
    )
    cuts = [(a + b) // 2 for a, b in inner if _seconds_between(span, a, b) > LONGEST_BREATH]
    return [
        phrase._replace(first=a, last=b) for a, b in pairwise([phrase.first, *cuts, phrase.last])
    ]


def _seconds_between(span: Span, first: int, last: int) -> float:
    """In the recording, of which a joined span leaves some out."""
    return span.time_at((last + 0.5) * FRAME_SECONDS) - span.time_at((first - 0.5) * FRAME_SECONDS)


def _may_be_one(span: Span, before: Stretch, after: Stretch) -> bool:
    """Whether they may be one sentence, and one of them needs the other to show its language."""
    voiced = np.flatnonzero(span.voiced)
    last, resumes = voiced[voiced < after.first][-1], voiced[voiced >= after.first][0]
    pause = _seconds_between(span, int(last) + 1, int(resumes))
    sure, unsure = sorted((before, after), key=_is_sure, reverse=True)
    if pause > LONGEST_BREATH or _is_sure(unsure):
        return False
    if _is_sure(sure) and sure.probs and unsure.probs:
        return unsure.probs.get(_likeliest(sure.probs), 0.0) >= MIXED_PROB
    return True


def _is_sure(stretch: Stretch) -> bool:
    return max((stretch.probs or {}).values(), default=0.0) >= SURE


def _sureness(words: Words) -> float:
    return fmean(mean_probability(word.logprobs) for word in words) if words else 0.0


def _likeliest(probs: Probs) -> str:
    return max(probs, key=probs.__getitem__)
