"""Judges whether a span's text can be trusted."""

import math

import numpy as np

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.decoding.no_speech import SURE_IN_DIN, is_steady
from asr_runtime.model import Attempt, Fault
from asr_runtime.tensors import Flags
from asr_runtime.text.scripts import spoken_length, width
from asr_runtime.vad.spans import Span

LEAST_CONFIDENCE = math.exp(-1)  # As in Whisper's own decoder.
# Usual speech has about 15 letters a second.
MOST_LETTERS_PER_SECOND = 35
FEWEST_LETTERS_PER_SECOND = 3
# Text must be surer where it is as sparse as an invented "Thank you".
SPARSE_LETTERS = 7
SURE_IF_SPARSE = 0.6
# Speech that no word accounts for, in seconds: a sentence was skipped, or the decoder ended early.
LONGEST_SKIP = 2.5
LONGEST_GAP = 2.0  # The same, without the time of the words themselves.


def find_fault(
    attempt: Attempt, span: Span, *, has_detector: bool, trusts_long_words: bool = False
) -> Fault | None:
    """The worst that the model or these guards find. The words are in the recording's time."""
    if attempt.fault:
        return attempt.fault
    if width(attempt.text) > (span.seconds + 1) * MOST_LETTERS_PER_SECOND:
        return Fault.TOO_LONG
    voiced = _voiced_near_words(attempt, span)
    if has_detector and _skips_speech(attempt, span, voiced, trusts_long_words):
        return Fault.TOO_SHORT
    seconds = int(voiced.sum()) * FRAME_SECONDS
    is_sparse = has_detector and spoken_length(attempt.text) < (seconds - 1) * SPARSE_LETTERS
    least = SURE_IF_SPARSE if is_sparse else LEAST_CONFIDENCE
    is_unsure = attempt.confidence < least or (attempt.confidence < SURE_IN_DIN and is_steady(span))
    return Fault.UNSURE if attempt.words and is_unsure else None


def _voiced_near_words(attempt: Attempt, span: Span) -> Flags:
    """A joined span's pieces without words are left out, since each gets a try of its own."""
    starts = [word.start for word in attempt.words]
    has_words = [any(p.start <= start < p.end for start in starts) for p in span.pieces]
    pairs = zip(span.pieces, has_words, strict=True)
    return np.concatenate([piece.voiced & (is_used or not starts) for piece, is_used in pairs])


def _skips_speech(attempt: Attempt, span: Span, voiced: Flags, trusts_long_words: bool) -> bool:
    """Each moment of detected speech falls to the word that began last before it."""
    seconds = int(voiced.sum()) * FRAME_SECONDS
    if spoken_length(attempt.text) < (seconds - LONGEST_SKIP) * FEWEST_LETTERS_PER_SECOND:
        return True
    starts = [span.frame_at(word.start) for word in attempt.words[1:]]
    if trusts_long_words:
        voiced = voiced.copy()
        for word in attempt.words:
            voiced[span.frame_at(word.start) : span.frame_at(word.end)] = False
        return any(part.sum() * FRAME_SECONDS > LONGEST_GAP for part in np.split(voiced, starts))
    shares = [int(part.sum()) * FRAME_SECONDS for part in np.split(voiced, starts)]
    pairs = zip([word.text for word in attempt.words] or [""], shares, strict=True)
    return any(seconds > LONGEST_SKIP + spoken_length(text) / 10 for text, seconds in pairs)
