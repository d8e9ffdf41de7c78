"""The loop: each kind of doubt is heard again by the model that suits it, and spliced in."""

import math
from dataclasses import dataclass, replace

from asr_runtime.audio.speech.joining import join
from asr_runtime.audio.speech.level import LEAD_IN_FRAMES
from asr_runtime.models.seam import Fault
from asr_runtime.pipeline.decoding import disputes, doubts, no_speech
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.disputes import Dispute
from asr_runtime.pipeline.decoding.hearings import Hearings
from asr_runtime.pipeline.decoding.identify import language_shown
from asr_runtime.pipeline.decoding.notes import with_notes
from asr_runtime.pipeline.decoding.plan import Plan
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.splice import disputed, splice, with_last_case
from asr_runtime.pipeline.decoding.timing import Interval
from asr_runtime.text.said import ADDRESS, as_said, is_numeric
from asr_runtime.text.scripts import letters
from asr_runtime.text.words import Words, texts_of

CLOSE = 2.5  # The log-odds within which the reading that loses is shown as an alternative.
LONG = 4.0  # Seconds of speech, from which it is worth hearing in halves.
FASTEST = math.log(2)  # Of the usual pace. "Thank you for watching" can be written for a breath.
BROKEN = (Fault.LOOP, Fault.CUT_OFF)


@dataclass(frozen=True)
class Review:
    plan: Plan
    hearings: Hearings
    writer: DecodeConfig
    checks_all: bool  # Whether a checker, where there is one, hears more than the doubts.

    def __call__(self, result: SpanResult) -> list[SpanResult]:
        if parts := self._in_place_of_broken(result):
            return parts
        result = self._fill_skips(self._recount(self._check(result)))
        return [with_notes(result, self.writer, self.plan)]

    def _in_place_of_broken(self, result: SpanResult) -> list[SpanResult]:
        """Nothing of such a hearing is worth keeping, if another does better."""
        if not (config := self._successor(result)):
            return []
        span, language, is_same = result.span, result.language, config is self.writer
        can_split = is_same and result.words and span.speech_seconds >= LONG
        is_news = not (is_same and result.attempt.exact) or config.has_hints
        for pieces in [*([[span]] if is_news else []), *([span.halves()] if can_split else [])]:
            heard = [self.hearings.rehear(config, p, language, is_careful=is_same) for p in pieces]
            parts = [
                replace(result, span=p.span, attempt=p.attempt, model=p.model) for p in heard if p
            ]
            has_more = pieces[1:] and sum(len(p.words) for p in parts) > len(result.words)
            if len(parts) == len(pieces) and (has_more or all(part.is_sound for part in parts)):
                return [each for part in parts for each in replace(self, writer=config)(part)]
        return []

    def _successor(self, result: SpanResult) -> DecodeConfig | None:
        span, attempt, info = result.span, result.attempt, self.writer.info
        if attempt.fault in BROKEN:
            return self.writer
        if not attempt.words:  # A shortcut in the encoder can make speech seem like none.
            return self.writer if no_speech.seems_spoken(span) and not attempt.exact else None
        if attempt.fault and result.language and self.plan.may_stray(info.name):
            shown = language_shown(attempt.text, info.languages) or result.language
            return self.plan.stand_in(result.language) if shown != result.language else None
        return None

    def _check(self, result: SpanResult) -> SpanResult:
        plan, span, info = self.plan, result.span, self.writer.info
        if not plan.checks(info.name):
            return result
        strays = doubts.stray_words(result)
        gaps = [(gap.speech_start, gap.end) for gap in doubts.gaps(result.words, span)]
        found = [*doubts.unsure_words(result), *doubts.long_numbers(result), *gaps]
        is_brief = not no_speech.is_sentence(span)
        hears_all = self.checks_all or strays or is_brief or not result.is_sound
        if not (found or hears_all):
            return result
        language = result.language or language_shown(result.attempt.text, info.languages)
        checker = plan.checker(info.name, language)
        if not checker and strays and language and plan.is_auto:
            checker = plan.stand_in(language)
        if not checker:
            return result
        if hears_all or self.hearings.recall(checker.info.name, span, result.language):
            found = [(span.start, span.end)]
        return self._heard_again(result, checker, found, doubts.with_context(found, result))

    def _recount(self, result: SpanResult) -> SpanResult:
        """Either of two models can be sure of a wrong digit, so a third decides between them."""
        disputed_at = [word.middle for word in result.words if word.alternative]
        if not (disputed_at and self.plan.is_auto):
            return result
        # Live, a group of its digits comes alone.
        numbers = doubts.long_numbers(result, doubts.FEWEST_DIGITS // 2)
        found = [(a, b) for a, b in numbers if any(a <= time <= b for time in disputed_at)]
        if not (found and (counter := self.plan.counter())):
            return result
        return self._heard_again(result, counter, found, doubts.with_context(found, result))

    def _fill_skips(self, result: SpanResult) -> SpanResult:
        """A model skips to what it finds easier, so it hears each skip alone, or half of one."""
        if not (self.writer.follows_speech and result.words):
            return result
        for _ in range(2):
            for skip in doubts.skips(result, LONG):
                for half in result.span.during(*skip).halves():
                    result = self._heard_alone(result, (half.start, half.end))
        for find in doubts.wordless_turns, doubts.skips:
            for skip in find(result):
                result = self._heard_alone(result, skip)
        return result

    def _heard_alone(self, result: SpanResult, window: Interval) -> SpanResult:
        """Not beside a figure, which is one word and may hold more digits than its times do."""
        first = max(sum(word.start <= window[0] for word in result.words) - 1, 0)
        if disputes.has_figures(result.words[first : first + 2]):
            return result
        return self._heard_again(result, self.writer, [window], [window])

    def _heard_again(
        self, result: SpanResult, by: DecodeConfig, found: list[Interval], windows: list[Interval]
    ) -> SpanResult:
        """In one hearing, since a call costs as much as three seconds of sound."""
        span = join([piece for each in windows for piece in result.span.during(*each).pieces])
        is_same = by is self.writer
        # What a model has skipped, it overlooks again unless silence sets it apart.
        span = span.after_silence(LEAD_IN_FRAMES) if is_same else span
        heard = self.hearings.rehear(by, span, result.language)
        if not heard or heard.attempt.fault in BROKEN or (is_same and not heard.is_sound):
            return result
        words, theirs = result.words, heard.words
        for found_at in reversed([*disputes.disputes(result, theirs, windows)]):
            dispute = disputes.as_addition(found_at, result.words, theirs) if is_same else found_at
            if _is_at_edge(disputes.interval_of(dispute, result.words, theirs), found, windows):
                continue
            own, other = result.words[dispute.own], theirs[dispute.other]
            if (odds := self._odds(dispute, result, heard, by)) > 0:
                words, own, other = splice(words, theirs, dispute), other, own
            is_close = abs(odds) < CLOSE or any(map(is_numeric, texts_of((*own, *other))))
            if is_close and result.words and not is_same:
                first = dispute.own.start
                words = disputed(words, slice(first, first + len(own)), other)
        words = words if is_same else with_last_case(words, theirs)
        if words and not result.words:
            result = replace(result, model=heard.model, attempt=replace(heard.attempt, exact=True))
        elif result.attempt.fault is Fault.UNSURE and heard.is_sound and not is_same:
            is_agreed = as_said(texts_of(words)) == as_said(texts_of(theirs))
            result = result.with_fault(None) if is_agreed else result
        return replace(result.with_words(words), is_checked=result.is_checked or not is_same)

    def _odds(
        self, dispute: Dispute, result: SpanResult, heard: SpanResult, by: DecodeConfig
    ) -> float:
        """That the other reading is right. Some cases are too rare to be fitted."""
        own, other = result.words[dispute.own], heard.words[dispute.other]
        if any(letters(word.text) in by.terms for word in own):
            return -CLOSE / 2  # A hotword wins by its bonus, so it seems unsure.
        if _is_doubled(own, other) or _is_outvoted(own, other):
            return math.inf
        signs = disputes.signs_of(dispute, result, heard, (self.writer.info, by.info))
        if signs.is_same_model and signs.excess > FASTEST:
            return -math.inf
        start, end = heard.span.speech_start, heard.span.end
        is_new_turn = signs.is_same_model and not any(start < w.middle < end for w in result.words)
        return math.inf if is_new_turn else disputes.odds(signs)


def _is_at_edge(phrase: Interval, found: list[Interval], windows: list[Interval]) -> bool:
    """There the model has heard half a phrase, which counts only if it was itself in doubt."""
    start, end = phrase
    margins = (min(start - a, b - end) for a, b in windows if a <= (start + end) / 2 <= b)
    is_in_doubt = any(start < b and a < end for a, b in found)
    return not is_in_doubt and any(margin < doubts.SHORTEST_GAP for margin in margins)


def _is_outvoted(own: Words, other: Words) -> bool:
    said = as_said(texts_of(other))
    return any(word.alternative and as_said([word.alternative]) == said for word in own)


def _is_doubled(own: Words, other: Words) -> bool:
    """Parakeet can spell an address out, and then write it."""
    is_address = any(ADDRESS.search(word.text) for word in own)
    return is_address and as_said(texts_of(own)) == 2 * as_said(texts_of(other))
