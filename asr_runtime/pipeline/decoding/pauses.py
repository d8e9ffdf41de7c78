"""Takes the middle out of a span's pauses before a model hears it, and maps the times back."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

import numpy as np

from asr_runtime.audio.conditioner import FRAME, FRAME_SECONDS
from asr_runtime.audio.speech.spans import Span, frame_levels
from asr_runtime.models.seam import Attempt, DecodeRequest, EncodedSpan
from asr_runtime.support.tensors import Flags, Floats, Ints
from asr_runtime.text.scripts import ends_sentence
from asr_runtime.text.words import TimedWord, retimed, texts_of

# In frames, kept on each side of a sound. They tell the model where a sentence ends.
MARGIN = 5
AUDIBLE = 0.1  # As a share of the speech's median level. The detector can miss a word this loud.
EARLY, LATE = 0.24, 0.5  # Seconds by which a model can misplace a word's start, and its end.


def frames_to_hear(span: Span) -> Flags:
    """The span's own edges stay whole: the models err more on speech that starts abruptly."""
    levels = frame_levels(span.samples)
    voiced = span.voiced[: len(levels)]  # A span that is joined to itself can have one more.
    if not voiced.any():
        return np.ones(len(levels), bool)
    is_sound = voiced | (levels > AUDIBLE * np.median(levels[voiced]))
    kept: Flags = np.convolve(is_sound, np.ones(2 * MARGIN + 1))[MARGIN:-MARGIN] > 0
    first, last = np.flatnonzero(voiced)[[0, -1]]
    kept[:first] = kept[last:] = True
    return kept


def shortened(samples: Floats, kept: Flags) -> Floats:
    return samples[np.repeat(kept, FRAME)[: len(samples)]]


@contextmanager
def in_full_time(
    encoding: AbstractContextManager[EncodedSpan], kept: Flags
) -> Iterator[EncodedSpan]:
    with encoding as encoded:
        yield _Shortened(encoded, np.flatnonzero(kept))


@dataclass(frozen=True)
class _Shortened:
    encoded: EncodedSpan
    frames: Ints  # Those of the span that were heard.

    def language_probs(self, languages: Sequence[str]) -> Mapping[str, float]:
        return self.encoded.language_probs(languages)

    def no_speech_prob(self) -> float | None:
        return self.encoded.no_speech_prob()

    def decode(self, request: DecodeRequest) -> Attempt:
        resumes = None if request.resumes_at is None else self._heard_at(request.resumes_at)
        prefix = retimed(request.prefix, self._heard_at)
        attempt = self.encoded.decode(replace(request, prefix=prefix, resumes_at=resumes))
        words = map(self._as_said, attempt.words, [".", *texts_of(attempt.words)])
        return replace(attempt, words=tuple(words))

    def _heard_at(self, seconds: float) -> float:
        frame = np.interp(seconds / FRAME_SECONDS, self.frames, np.arange(len(self.frames)))
        return float(frame) * FRAME_SECONDS

    def _as_said(self, word: TimedWord, before: str) -> TimedWord:
        """A word lies on one side of a cut, unless it goes on as a number in groups does."""
        is_ending = ends_sentence(word.text) and not ends_sentence(before)
        inside = word.start if is_ending else min(word.start + EARLY, word.end)
        start, end = map(self._left_out, (inside, max(word.end - LATE, inside)))
        return word._replace(start=word.start + start, end=word.end + end)

    def _left_out(self, seconds: float) -> float:
        """How much was, before that time of what was heard."""
        heard = min(int(seconds / FRAME_SECONDS), len(self.frames) - 1)
        return int(self.frames[heard] - heard) * FRAME_SECONDS
