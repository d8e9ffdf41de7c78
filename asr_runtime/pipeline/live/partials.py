"""What has been said since the last final, and how much of that has settled."""

from collections.abc import Sequence
from dataclasses import replace

from asr_runtime.audio.speech.level import with_lead_in
from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import Attempt, EncodedSpan
from asr_runtime.pipeline.decoding.decoder import SpanDecoder
from asr_runtime.pipeline.decoding.language import LanguageTracker, Odds
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.timing import place_words
from asr_runtime.pipeline.live.context import from_word
from asr_runtime.pipeline.live.settling import Guess, count_settled, revised
from asr_runtime.text.scripts import separator
from asr_runtime.text.words import TimedWord, Words, moved, words_after
from asr_runtime.transcript import Partial

# Seconds behind the audio's edge at which even an unsettled word is no longer decoded again.
FIXED_LAG = 1.6
CONTEXT = 3.0  # Seconds of known speech that are heard again before those.
SURE_SECONDS = 2.0  # Of speech, that show a language other than the recent one.


class PartialDecoder:
    """Follows speech as it grows, and hears only its last few seconds, so its cost is bounded.

    The words in that window that are stable, or old, are given back to the model.
    """

    def __init__(self, decoder: SpanDecoder, recent: Odds) -> None:
        tracker = LanguageTracker(recent)
        self._decoder = replace(decoder, expected=tracker.expected(decoder.config.languages))
        self._recent_language = tracker.current
        self._language = decoder.config.given_language
        self._guesses: list[Guess] = []  # In the recording's time.
        self._stable = self._fixed = 0  # How many of them.
        self._start: float | None = None
        self.edge = 0.0  # How far it has heard.

    @property
    def partial(self) -> Partial:
        words = [guess.word for guess in self._guesses]
        stable, rest = _text(words[: self._stable]), _text(words[self._stable :])
        tentative = separator(stable, rest) + rest
        return Partial(stable=stable, tentative=tentative, start=self._start or 0.0, end=self.edge)

    def update(self, span: Span, *, is_closed: bool = False) -> None:
        self._fixed = max(self._fixed, sum(g.word.end <= span.start for g in self._guesses))
        window, prefix, resumes = self._window(span)
        with self._decoder.encode(window) as encoded:
            is_provisional = self._choose_language(encoded, window) and not is_closed
            request = replace(
                self._decoder.request(self._language),
                beam_size=1,
                backtracks=False,
                prompt="",  # It would be read again for every partial.
                resumes_at=resumes - window.start,
                draft=[guess.word for guess in self._guesses[self._fixed :]],
            )
            words = self._decoder.continue_after(encoded, window, prefix, request).words
        if self._decoder.config.info.times_words:
            words = moved(words, window.start)
        else:
            placed = place_words(Attempt(words=(*prefix, *words)), window, are_timed=False)
            words = placed.words[len(prefix) :]
        self._revise(span, self._fixed, words)
        if not is_provisional:
            self._settle(is_paused=is_closed)
        if is_closed:
            self._fixed = len(self._guesses)

    def preview(self, span: Span, final: Sequence[SpanResult]) -> None:
        """After the stable words comes the rest of what is likely to become the final."""
        said = [word for result in final for word in result.words]
        if any(result.model != self._decoder.config.info.name for result in final):
            said = [word._replace(spelling=()) for word in said]
        stable = [guess.word for guess in self._guesses[: self._stable]]
        self._revise(span, self._stable, words_after(stable, said))
        self._fixed = self._stable
        if self._stable or self._decoder.config.given_language:
            self._settle(is_paused=True)

    def forget(self, seconds: float) -> None:
        """Finals have been given for all before this."""
        count = sum(guess.word.start + guess.word.end < 2 * seconds for guess in self._guesses)
        del self._guesses[:count]
        self._stable, self._fixed = max(self._stable - count, 0), max(self._fixed - count, 0)
        self._start = max(self._guesses[0].word.start, seconds) if self._guesses else None

    def _window(self, span: Span) -> tuple[Span, Words, float]:
        """The audio to hear, the words with which it begins, and the time at which they end."""
        info = self._decoder.config.info
        fixed = tuple(g.word for g in self._guesses[: self._fixed] if g.word.end > span.start)
        loose = [guess.word.start for guess in self._guesses[self._fixed :]]
        resumes = max(span.start, min([self.edge - FIXED_LAG, *loose]), *(w.end for w in fixed))
        if info.times_words and not info.keeps_state:
            span, fixed = from_word(span, fixed, resumes - CONTEXT)
        return with_lead_in(span), fixed, resumes

    def _revise(self, span: Span, kept: int, words: Words) -> None:
        self._guesses[kept:] = revised(self._guesses[kept:], words)
        self._start = span.speech_start if self._start is None else self._start
        self.edge = span.end

    def _settle(self, *, is_paused: bool) -> None:
        loose, certainty = self._guesses[self._stable :], self._decoder.config.info.stable_certainty
        self._stable += count_settled(loose, self.edge, certainty, is_paused=is_paused)
        old = sum(guess.word.end < self.edge - FIXED_LAG for guess in self._guesses[:-1])
        self._fixed = max(self._fixed, self._stable, old)

    def _choose_language(self, encoded: EncodedSpan, span: Span) -> bool:
        """Whether it may still change. The first word that is given back fixes it."""
        if self._fixed or len(self._decoder.config.languages) < 2:
            return False
        language = self._decoder.open(encoded, span, None).language
        if language != self._language:
            self._language, self._guesses = language, []
        return span.speech_seconds < SURE_SECONDS and language != self._recent_language


def _text(words: Sequence[TimedWord]) -> str:
    return "".join(word.text for word in words).strip()
