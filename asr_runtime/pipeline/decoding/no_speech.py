"""Decides whether a span holds speech."""

import math
from typing import NamedTuple

import numpy as np

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.audio.speech.detector import CLEAR_SPEECH, UNCLEAR_SPEECH, VoiceDetector
from asr_runtime.audio.speech.spans import Span, frame_levels
from asr_runtime.models.seam import Attempt, EncodedSpan
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.scripts import spoken_length

NO_SPEECH_PROB = 0.6  # As in Whisper's own decoder.
SURE = 0.7  # The confidence with which text stands, whatever else doubts it.
# What a model makes of a noise has fewer letters than this, or is less sure.
LONG_TEXT, SURE_IF_LONG = 30, 0.4
SHORTEST_WORD = 0.1  # Seconds. One that the detector never finds clear needs twice as long.
SHORTEST_SENTENCE = 1.0
# The loud frames of speech are 6 times its soft ones or more, even 10 dB above a crowd. Those of a
# crowd are 2 or 3 times.
LEAST_SWING = 4.0


class Signs(NamedTuple):
    """That the text of a brief, unclear or steady sound is speech."""

    constant: float
    clarity: float  # The share of its speech that the detector finds clear.
    clear_seconds: float  # A logarithm, as is the next.
    swing: float
    confidence: float
    no_speech: float  # The model's own probability.
    cannot_tell: float  # Whether it has none.
    is_reluctant: float  # Such a model seldom writes anything for noise.
    is_filler: float
    has_fault: float
    sparseness: float  # The logarithm of the seconds that it has for each letter.


# A logistic regression, from `benchmarks.fitting.hearing_weights`.
WEIGHTS = Signs(-4.96, 6.11, -1.22, 1.37, 4.1, -3.21, -2.2, 1.61, -1.76, -0.74, -0.2)


def cannot_be_speech(span: Span) -> bool:
    is_click = not span.clear.any() and span.speech_seconds < 1.8 * SHORTEST_WORD
    return span.is_silent or span.seconds < SHORTEST_WORD or is_click


def is_mostly_clear(span: Span) -> bool:
    """Only such a span is worth pressing a model for words. Music would give some in the end."""
    return 2 * span.clear_seconds >= span.speech_seconds > 0


def is_sentence(span: Span) -> bool:
    return span.speech_seconds >= SHORTEST_SENTENCE and is_mostly_clear(span)


def is_steady(span: Span) -> bool:
    """Whether it lacks the rise and fall of syllables, as the din of a crowd does."""
    return span.speech_seconds >= SHORTEST_SENTENCE and _swing(span) < LEAST_SWING


def seems_spoken(span: Span) -> bool:
    return is_mostly_clear(span) and not is_steady(span)


def is_noise(attempt: Attempt, span: Span, encoded: EncodedSpan, config: DecodeConfig) -> bool:
    is_sure, has_detector = attempt.confidence >= SURE and not attempt.fault, config.options.vad
    is_plain = span.clear_seconds >= 2 * SHORTEST_SENTENCE and not is_steady(span)
    is_long = spoken_length(attempt.text) >= LONG_TEXT and attempt.confidence >= SURE_IF_LONG
    if has_detector and not (is_plain or (is_long and not attempt.fault)):
        return bool(np.dot(WEIGHTS, _signs(attempt, span, encoded, config)) < 0)
    if is_sure:
        return False
    if (no_speech := encoded.no_speech_prob()) is not None:
        return no_speech > NO_SPEECH_PROB
    return not has_detector and not _detector_finds_speech(span)


def _detector_finds_speech(span: Span) -> bool:
    """In a hall it may find none clear, and then it must last."""
    heard = VoiceDetector()(span.samples)
    lasts = np.count_nonzero(heard >= UNCLEAR_SPEECH) * FRAME_SECONDS >= 2 * SHORTEST_SENTENCE
    return bool(lasts or heard.max() >= CLEAR_SPEECH)


def _signs(attempt: Attempt, span: Span, encoded: EncodedSpan, config: DecodeConfig) -> Signs:
    no_speech = encoded.no_speech_prob()
    return Signs(
        constant=1.0,
        clarity=span.clear_seconds / span.speech_seconds,
        clear_seconds=math.log1p(span.clear_seconds),
        swing=math.log(min(_swing(span), 2 * LEAST_SWING)),
        confidence=attempt.confidence,
        no_speech=no_speech or 0.0,
        cannot_tell=no_speech is None,
        is_reluctant=config.info.overlooks_words or config.info.aligns_text,
        is_filler=may_be_filler(attempt.text),
        has_fault=attempt.fault is not None,
        sparseness=math.log(span.speech_seconds / (spoken_length(attempt.text) + 1)),
    )


def _swing(span: Span) -> float:
    soft, loud = np.quantile(frame_levels(span.samples)[span.voiced], (0.1, 0.9)) + 1e-9
    return float(loud / soft)
