"""Speech that has its words already, for a model to hear again before new speech."""

from dataclasses import replace
from statistics import fmean

from asr_runtime.decoding import no_speech
from asr_runtime.decoding.digits import after_digits, difference, digits_of, ends_in_number
from asr_runtime.decoding.ensemble import Ensemble
from asr_runtime.decoding.result import SpanResult
from asr_runtime.decoding.skips import CONTEXT_LEAD
from asr_runtime.text.alignment import count_repeated
from asr_runtime.text.scripts import ends_sentence, letters
from asr_runtime.text.words import (
    Words,
    capitalised,
    moved,
    texts_of,
    with_case_of,
    without_marks,
    without_sentence_end,
)
from asr_runtime.vad.joining import LONGEST_PAUSE, join
from asr_runtime.vad.spans import Span

# In seconds.
FULL_CONTEXT = 12.0  # Of a span and what goes before it.
RUN_ON_CONTEXT = 3.0  # Before a span that goes on with an utterance, however long it is.
LEAST_CONTEXT = 1.0
EARLY = 0.08  # By which a model may time a word before its sound.


class Context:
    """Live audio cannot wait to be joined with what follows, so it is joined with what came before.

    That is never a prompt: the model hears the earlier words as well as reading them.
    """

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, self._decoder = ensemble, ensemble.lead
        self._recent: list[SpanResult] = []

    def add(self, result: SpanResult) -> None:
        info, task = self._decoder.config.info, self._decoder.config.options.task
        if info.keeps_state or not info.times_words or task != "transcribe":
            return
        for part in (part for part in result.parts if part.attempt.words):
            kept = [each for each in self._recent if each.language == part.language]
            self._recent = [] if part.attempt.fault or result.model != info.name else [*kept, part]
        while sum(each.span.seconds for each in self._recent[1:]) >= FULL_CONTEXT:
            del self._recent[0]

    def decode_span(self, span: Span, held: SpanResult | None = None) -> list[SpanResult]:
        """A result that was `held` for what follows it is written anew, as the span's beginning."""
        decoder, known = self._decoder, self._recent[-1].attempt.words if self._recent else ()
        whole = join([*held.span.pieces, span]) if held else span
        first = self._first_attempt(whole)
        if held and held.model == decoder.config.info.name and ends_in_number(held.attempt.words):
            first = first or decoder.first_attempt(whole, decoder.config.given_language)
            first = self._with_every_digit(first, span, held.attempt.words)
        elif first and not held and ends_in_number(known):
            first = self._with_every_digit(first, span, ())
        result, *others = self._ensemble.decode_span(whole, first)
        if first and first.attempt.words and result.attempt.words:
            result = result.with_words(_begun_as(first.attempt.words, result.attempt.words, known))
        return [result, *others]

    def _first_attempt(self, span: Span) -> SpanResult | None:
        """None where the span does better by itself, as noise does: context would vouch for it."""
        decoder, config = self._decoder, self._decoder.config
        pieces, known = self._before(span)
        if not known or no_speech.may_be_noise(span) or no_speech.is_steady(span):
            return None
        result = SpanResult(span, config.given_language)
        if len(config.languages) > 1:
            result = replace(decoder.detect_language(decoder.with_edges(span)), span=span)
            if result.language != self._recent[-1].language:
                return None
        whole, seconds = join([*pieces, *span.pieces]), join(pieces).seconds
        with decoder.encode(whole) as encoded:
            request = replace(decoder.request(result.language), draft=known)
            attempt = decoder.continue_after(encoded, whole, (), request)
            resumes = whole.seconds_at(span.speech_start)
            if not (words := _new_words(attempt.words, known, seconds, resumes)):
                return None
            share = _doubt(words) / (_doubt(attempt.words) or 1)
            own = replace(
                attempt, words=moved(words, -seconds), confidence=attempt.confidence**share
            )
            result = decoder.judge(result, own, encoded)
        return result if result.attempt.words and not result.attempt.fault else None

    def _with_every_digit(self, together: SpanResult, group: Span, held: Words) -> SpanResult:
        """A long number loses and doubles digits, and a group by itself is misheard.

        Seldom both at once, so it is heard both ways, and the checker settles a difference.
        """
        plan, language = self._ensemble.plan, together.language
        alone = self._decoder.first_attempt(group, language).attempt
        ours, apart = together.attempt.words, _run_on(held, alone.words)
        if not alone.words or alone.fault or not difference(ours, apart):
            return together
        is_better = is_number = ends_in_number(alone.words[:1]) and ends_in_number(alone.words)
        if plan.checks(lead := plan.lead.info.name) and (checker := plan.checker(lead, language)):
            theirs = self._ensemble.decoder(checker).hear(together.span, language).words
            is_better = difference(apart, theirs) < difference(ours, theirs) + is_number
        return replace(together, attempt=replace(alone, words=apart)) if is_better else together

    def _before(self, span: Span) -> tuple[list[Span], Words]:
        if not self._recent or span.start - self._recent[-1].span.end > LONGEST_PAUSE:
            return [], ()
        least = 0.0 if self._recent[-1].span.ends_utterance else RUN_ON_CONTEXT
        room = self._decoder.config.info.span_seconds[1] - span.seconds - LEAST_CONTEXT
        wanted = min(max(FULL_CONTEXT - span.seconds, least), room)
        pieces: list[Span] = []
        words: Words = ()
        for result in reversed(self._recent):
            if wanted < LEAST_CONTEXT:
                break
            start = result.span.time_at(result.span.seconds - wanted)
            piece, own = from_word(result.span, result.attempt.words, start)
            pieces, words, wanted = [*piece.pieces, *pieces], (*own, *words), wanted - piece.seconds
        return pieces, words


def _new_words(words: Words, known: Words, cut: float, resumes: float) -> Words | None:
    """Those after the known ones, whose sound ends at the `cut`. Speech `resumes` after that."""
    if ends_in_number(known):  # One figure may run across the pause.
        return after_digits(digits_of(known), words)
    # Some models count a pause to the word before it, and some to the word after it.
    count = sum(w.start < cut - EARLY and w.end < max(resumes, 2 * cut - w.start) for w in words)
    # Around a pause the times are least exact, so the last known words mark the place if they can.
    ending = [*map(letters, texts_of(known[-2:]))]
    near = (at for at in (count, count - 1, count + 1, count - 2) if at >= len(ending))
    said = [*map(letters, texts_of(words))]
    count = next((at for at in near if said[at - len(ending) : at] == ending), count)
    before, new = words[:count], words[count:]
    if before and new and without_marks(before[-1]) != before[-1] and ends_sentence(known[-1].text):
        return capitalised(new[0]), *new[1:]  # It is too late to make that full stop a comma.
    return new


def _begun_as(first: Words, checked: Words, known: Words) -> Words:
    """The checker hears no context, so it begins a sentence, perhaps with the last word's echo."""
    ours, theirs = (count_repeated(texts_of(known), texts_of(each)) for each in (first, checked))
    opener, *rest = checked[max(theirs - ours, 0) :] or checked
    goes_on = first[0].text.islower() and not opener.text.lstrip().startswith("I")
    return with_case_of(first[0], opener) if goes_on else opener, *rest


def _doubt(words: Words) -> float:
    return -fmean(logprob for word in words for logprob in word.logprobs)


def _run_on(before: Words, after: Words) -> Words:
    """A number has no sentence's end in it."""
    if not ends_in_number(after[:1]):
        return (*before, *after)
    first = after[0]._replace(text=after[0].text.lower())
    return (*before[:-1], *map(without_sentence_end, before[-1:]), first, *after[1:])


def from_word(span: Span, words: Words, seconds: float) -> tuple[Span, Words]:
    """The span from about that time on, so that it begins with a whole word, and its words."""
    kept = tuple(word for word in words if word.end > seconds)
    if kept and 0 < seconds - kept[0].start < LEAST_CONTEXT - CONTEXT_LEAD:
        seconds = kept[0].start - CONTEXT_LEAD
    first = min(span.frame_at(seconds), len(span.voiced) - 1)
    return span.part(first, len(span.voiced)), kept
