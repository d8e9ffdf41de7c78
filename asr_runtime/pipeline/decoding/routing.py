"""Finds which stretches of a span belong to another model than the one that listened first.

That one knows when it is lost, so no other is asked about what it is sure of.
"""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from asr_runtime.audio.speech.phrases import at_long_pauses, is_long_pause, phrases_of
from asr_runtime.audio.speech.spans import Span
from asr_runtime.pipeline.decoding import no_speech
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.decoder import SpanDecoder
from asr_runtime.pipeline.decoding.language import (
    LEAST_PROB,
    MIXED_PROB,
    SHORTEST_SENTENCE,
    Probs,
    likeliest,
)
from asr_runtime.pipeline.decoding.naming import SURE, UNHEARD, language_shown
from asr_runtime.pipeline.decoding.plan import Plan
from asr_runtime.pipeline.decoding.result import SpanResult, mean_probability
from asr_runtime.text.alignment import align
from asr_runtime.text.identify import text_language_probs
from asr_runtime.text.words import Words, texts_of

LOST = 0.1  # The share of its probability that a language keeps, where its model was lost.
ACCENTED = "en"  # It keeps all, since a strong accent is as likely to have lost the model.


class Stretch(NamedTuple):
    first: int  # In frames.
    last: int
    writer: DecodeConfig
    probs: Probs | None = None  # Of its language, as the witnesses heard it.

    @property
    def is_sure(self) -> bool:
        return max((self.probs or {}).values(), default=0.0) >= SURE


class Router(NamedTuple):
    plan: Plan
    decoder: Callable[[DecodeConfig], SpanDecoder]

    def stretches(self, first: SpanResult) -> list[Stretch]:
        """They cover the span. `first` is the lead's first attempt at it."""
        lead, phrases = self.plan.lead, phrases_of(first.span)
        found: list[Stretch] = []
        for is_unsure, group in groupby(phrases, partial(_is_unsure, first)):
            run = [Stretch(*phrase, lead) for phrase in group]
            if is_unsure:
                judge = partial(self._judged, first, is_whole=len(run) == len(phrases))
                run = [judge(each) for each in self._heard(first.span, run)]
            # A writer of every language also takes its doubtful neighbours.
            general = next((each.writer for each in run if each.writer.info.detects_language), lead)
            for each in run:
                is_settled = each.is_sure or each.writer is not lead
                found.append(each if is_settled else each._replace(writer=general))
        return [self._joined([*group]) for _, group in groupby(found, lambda each: each.writer)]

    def hear_language(self, span: Span) -> Probs | None:
        """None where no model can tell, or it hears no speech."""
        if not (config := self.plan.identifier()):
            return None
        known = [code for code in self.plan.candidates if code in config.info.languages]
        decoder = self.decoder(config)
        with decoder.encode(decoder.with_edges(span)) as encoded:
            is_wordless = (encoded.no_speech_prob() or 0) > no_speech.NO_SPEECH_PROB
            return None if is_wordless or not known else encoded.language_probs(known)

    def _heard(self, span: Span, run: list[Stretch]) -> list[Stretch]:
        """With their languages. An unclear one is heard again with the rest of its sentence."""

        def heard(first: int, last: int) -> Stretch:
            return Stretch(first, last, self.plan.lead, self.hear_language(span.part(first, last)))

        found: list[Stretch] = []
        for each in (
            heard(*part) for first, last, *_ in run for part in at_long_pauses(span, first, last)
        ):
            is_one = found and not is_long_pause(span, each.first) and _may_agree(found[-1], each)
            found.append(heard(found.pop().first, each.last) if is_one else each)
        return found

    def _judged(self, first: SpanResult, stretch: Stretch, *, is_whole: bool) -> Stretch:
        """The cheapest witness that is sure decides. `is_whole` says that nothing near is sure."""
        heard = first.between(stretch.first, stretch.last)
        part, words = heard.span, heard.attempt.words
        if not self.plan.identifier():
            return self._checked(stretch, part, words) or stretch
        if not (probs := stretch.probs):
            return stretch
        plan, own, language = self.plan, self.plan.lead.info.languages, likeliest(probs)
        if stretch.is_sure:
            return stretch._replace(writer=plan.writer(language))
        # Nonsense mostly looks like English, so for that the words must be fair, amid sure ones.
        is_believed = language != "en" or (not is_whole and _sureness(words) >= LEAST_PROB)
        if is_believed and language == language_shown(first.with_words(words), own):
            return stretch
        if checked := self._checked(stretch, part, words):
            return checked
        is_likely = probs[language] >= LEAST_PROB
        if part.speech_seconds < SHORTEST_SENTENCE:
            stays = language in own or not (is_likely and is_whole)
        else:
            stays = language in own and is_likely and not is_whole
        guess = likeliest({code: p for code, p in probs.items() if code not in own} or probs)
        return stretch if stays else stretch._replace(writer=plan.general_writer(guess))

    def _checked(self, stretch: Stretch, part: Span, ours: Words) -> Stretch | None:
        """The checker's verdict, if it has one."""
        plan = self.plan
        if not (checker := plan.checker(plan.lead.info.name, None)):
            return None
        theirs = self.decoder(checker).hear(part, None).words
        shared = len(align(texts_of(ours), texts_of(theirs)))
        if shared > 1 and 2 * shared >= max(len(ours), len(theirs)):
            return stretch  # Two models do not make the same nonsense of a foreign language.
        known = [code for code in checker.info.languages if code in plan.candidates]
        if not (known and theirs):
            return None
        probs = text_language_probs("".join(texts_of(theirs)), checker.info.languages)
        # Nonsense comes in Latin letters, so another script needs less to be believed.
        least = SURE if (language := likeliest(probs)) in plan.lead.info.languages else LEAST_PROB
        is_believed = language in known and _sureness(theirs) >= least
        return stretch._replace(writer=plan.writer(language), probs=probs) if is_believed else None

    def _joined(self, group: list[Stretch]) -> Stretch:
        heard = [each.probs or {} for each in group]
        lost = {*self.plan.lead.info.languages} - {ACCENTED}
        probs = {
            code: (UNHEARD + fmean(each.get(code, 0.0) for each in heard)) * LOST ** (code in lost)
            for code in self.plan.candidates
        }
        return group[0]._replace(last=group[-1].last, probs=probs)


def _is_unsure(result: SpanResult, phrase: tuple[int, int]) -> bool:
    words = (own := result.between(*phrase)).attempt.words
    is_speech = bool(words) or no_speech.is_mostly_clear(own.span)
    return is_speech and _sureness(words) < SURE


def _may_agree(one: Stretch, other: Stretch) -> bool:
    """Whether one of them needs the other to show its language, and does not rule that out."""
    unsure, surer = sorted((one, other), key=lambda each: each.is_sure)
    if surer.is_sure and surer.probs and unsure.probs:
        return not unsure.is_sure and unsure.probs.get(likeliest(surer.probs), 0.0) >= MIXED_PROB
    return True


def _sureness(words: Words) -> float:
    return fmean(mean_probability(word.logprobs) for word in words) if words else 0.0
