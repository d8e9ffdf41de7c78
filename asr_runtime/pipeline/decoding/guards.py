"""Judges whether a span's text can be trusted."""

import math
from itertools import pairwise

import numpy as np

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import Attempt, Fault
from asr_runtime.pipeline.decoding.no_speech import SURE_IN_DIN, is_mostly_clear, is_steady
from asr_runtime.text.scripts import spoken_length
from asr_runtime.text.words import Words

LEAST_CONFIDENCE = math.exp(-1)  # As in Whisper's own decoder.
# Speech that no word accounts for, in seconds: a sentence was skipped, or the decoder ended early.
LONGEST_SKIP = 2.5


def find_fault(attempt: Attempt, span: Span, *, has_detector: bool) -> Fault | None:
    """The worst that the model or these guards find. The words are in the recording's time."""
    if attempt.fault:
        return attempt.fault
    if has_detector and _skips_speech(attempt.words, span):
        return Fault.TOO_SHORT
    return Fault.UNSURE if is_unsure(attempt, span) else None


def is_unsure(attempt: Attempt, span: Span) -> bool:
    in_din = attempt.confidence < SURE_IN_DIN and is_steady(span)
    return bool(attempt.words) and (attempt.confidence < LEAST_CONFIDENCE or in_din)


def gaps(words: Words, span: Span, shortest: float) -> list[Span]:
    """The stretches between words that hold at least that many seconds of clear speech."""
    edges = [0, *(span.frame_at(t) for w in words for t in (w.start, w.end)), len(span.voiced)]
    between = zip(edges[::2], edges[1::2], strict=True)
    parts = (span.part(a, b) for a, b in between if (b - a) * FRAME_SECONDS >= shortest)
    pieces = (piece for part in parts for piece in part.pieces)
    return [p for p in pieces if p.speech_seconds >= shortest and is_mostly_clear(p)]


def _skips_speech(words: Words, span: Span) -> bool:
    """Each moment of clear speech falls to the word that began last before it."""
    edges = [0, *(span.frame_at(word.start) for word in words[1:]), len(span.clear)]
    shares = (np.count_nonzero(span.clear[a:b]) * FRAME_SECONDS for a, b in pairwise(edges))
    pairs = zip([word.text for word in words] or [""], shares, strict=True)
    return any(seconds > LONGEST_SKIP + spoken_length(text) / 10 for text, seconds in pairs)
