"""Judges whether a span's text can be trusted."""

import math

import numpy as np

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.model import Attempt, Fault
from asr_runtime.tensors import Flags
from asr_runtime.text.scripts import spoken_length, width
from asr_runtime.vad.spans import Span

LEAST_CONFIDENCE = math.exp(-1)  # As in Whisper's own decoder.
# Usual speech has about 15 letters a second.
MOST_LETTERS_PER_SECOND = 35
FEWEST_LETTERS_PER_SECOND = 3
# Speech that no word accounts for, in seconds: a sentence was skipped, or the decoder ended early.
LONGEST_SKIP = 2.5


def find_fault(attempt: Attempt, span: Span, *, has_detector: bool) -> Fault | None:
    """The worst that the model or these guards find. The words are in the recording's time."""
    if attempt.fault:
        return attempt.fault
    if width(attempt.text) > (span.seconds + 1) * MOST_LETTERS_PER_SECOND:
        return Fault.TOO_LONG
    if has_detector and _skips_speech(attempt, span):
        return Fault.TOO_SHORT
    return Fault.UNSURE if attempt.words and attempt.confidence < LEAST_CONFIDENCE else None


def _voiced_near_words(attempt: Attempt, span: Span) -> Flags:
    """A joined span's pieces without words are left out, since each gets a try of its own."""
    starts = [word.start for word in attempt.words]
    has_words = [any(p.start <= start < p.end for start in starts) for p in span.pieces]
    pairs = zip(span.pieces, has_words, strict=True)
    return np.concatenate([piece.voiced & (is_used or not starts) for piece, is_used in pairs])


def _skips_speech(attempt: Attempt, span: Span) -> bool:
    """Each moment of detected speech falls to the word that began last before it."""
    voiced = _voiced_near_words(attempt, span)
    starts = [round(span.seconds_at(word.start) / FRAME_SECONDS) for word in attempt.words[1:]]
    shares = [int(part.sum()) * FRAME_SECONDS for part in np.split(voiced, starts)]
    if spoken_length(attempt.text) < (sum(shares) - LONGEST_SKIP) * FEWEST_LETTERS_PER_SECOND:
        return True
    texts = [word.text for word in attempt.words] or [""]
    pairs = zip(texts, shares, strict=True)
    return any(seconds > LONGEST_SKIP + spoken_length(text) / 10 for text, seconds in pairs)
