"""Speech that has its words already, for a model to hear again before new speech."""

from dataclasses import replace
from statistics import fmean

from asr_runtime.audio.speech.joining import LONGEST_PAUSE, join
from asr_runtime.audio.speech.spans import Span
from asr_runtime.pipeline.decoding import no_speech
from asr_runtime.pipeline.decoding.decoder import SpanDecoder
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.decoding.language import Odds
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.text.digits import after_digits, digits_of, ends_in_number
from asr_runtime.text.scripts import ends_sentence, letters
from asr_runtime.text.words import Words, capitalised, moved, texts_of, without_marks

# In seconds.
FULL_CONTEXT = 12.0  # Of a span and what goes before it.
SHORT_CONTEXT = 6.0
RUN_ON_CONTEXT = 3.0  # Before a span that goes on with an utterance, however long it is.
LEAST_CONTEXT = 1.0
EARLY = 0.08  # By which a model may time a word before its sound.
CONTEXT_LEAD = 0.06  # Kept before a word, for the same reason.


class Context:
    """Live audio cannot wait to be joined with what follows, so it is joined with what came before.

    That is never a prompt: the model hears the earlier speech again, and only new words are kept.
    """

    def __init__(self, ensemble: Ensemble, *, is_short: bool = False) -> None:
        self._ensemble, self._config = ensemble, ensemble.plan.lead
        # A model that gains nothing from joined spans in a file needs it only for a few words.
        is_short |= not self._config.info.joined_seconds
        self._full = SHORT_CONTEXT if is_short else FULL_CONTEXT
        self._recent: list[SpanResult] = []

    def add(self, result: SpanResult) -> None:
        info, task = self._config.info, self._config.options.task
        if not (result.words and info.times_words and task == "transcribe"):
            return
        kept = [each for each in self._recent if each.language == result.language]
        self._recent = [] if result.attempt.fault or result.model != info.name else [*kept, result]
        while sum(each.span.seconds for each in self._recent[1:]) >= FULL_CONTEXT:
            del self._recent[0]

    def decode_span(self, span: Span, recent: Odds) -> list[SpanResult]:
        ensemble = replace(self._ensemble, recent=recent)
        return ensemble.decode_span(span, self._first_hearing(ensemble.lead, span))

    def _first_hearing(self, decoder: SpanDecoder, span: Span) -> SpanResult | None:
        """None where the span does better by itself, as noise does: context would vouch for it."""
        pieces, known = self._before(span)
        is_unclear = span.speech_seconds < 1.5 and not no_speech.is_mostly_clear(span)
        if not known or is_unclear or no_speech.is_steady(span):
            return None
        detects = len(self._config.languages) > 1
        if detects and (result := decoder.identify(span)).language != self._recent[-1].language:
            return None
        whole, seconds = join([*pieces, *span.pieces]), join(pieces).seconds
        with decoder.encode(whole) as encoded:
            result = result if detects else decoder.open(encoded, span, None)
            # A search that resumed after the context would lose and double words.
            request = replace(decoder.request(result.language), draft=known)
            attempt = decoder.continue_after(encoded, whole, (), request)
            resumes = whole.seconds_at(span.speech_start)
            if not (words := new_words(attempt.words, known, seconds, resumes)):
                return None
            # On the model's own scale, for the new words alone.
            confidence = attempt.confidence ** (_doubt(words) / (_doubt(attempt.words) or 1))
            own = replace(attempt, words=moved(words, -seconds), confidence=confidence)
            result = decoder.judge(result, own, encoded)
        return result if result.is_sound else None

    def _before(self, span: Span) -> tuple[list[Span], Words]:
        if not self._recent or span.start - self._recent[-1].span.end > LONGEST_PAUSE:
            return [], ()
        least = 0.0 if self._recent[-1].span.ends_utterance else RUN_ON_CONTEXT
        room = self._config.info.span_seconds[1] - span.seconds - LEAST_CONTEXT
        wanted = min(max(self._full - span.seconds, least), room)
        pieces: list[Span] = []
        words: Words = ()
        for result in reversed(self._recent):
            if wanted < LEAST_CONTEXT:
                break
            start = result.span.time_at(result.span.seconds - wanted)
            piece, own = from_word(result.span, result.attempt.words, start)
            pieces, words, wanted = [*piece.pieces, *pieces], (*own, *words), wanted - piece.seconds
        return pieces, words


def _doubt(words: Words) -> float:
    return -fmean(logprob for word in words for logprob in word.logprobs)


def from_word(span: Span, words: Words, seconds: float) -> tuple[Span, Words]:
    """The span from about that time on, so that it begins with a whole word, and its words."""
    kept = tuple(word for word in words if word.end > seconds)
    if kept and 0 < seconds - kept[0].start < LEAST_CONTEXT - CONTEXT_LEAD:
        seconds = kept[0].start - CONTEXT_LEAD
    first = min(span.frame_at(seconds), len(span.voiced) - 1)
    return span.part(first, len(span.voiced)), kept


def new_words(words: Words, known: Words, cut: float, resumes: float) -> Words | None:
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
