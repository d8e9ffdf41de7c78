"""Decides whether a span holds speech. Text is dropped only when two witnesses doubt it."""

from dataclasses import replace

import numpy as np

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.audio.speech.detector import CLEAR_SPEECH, VoiceDetector
from asr_runtime.audio.speech.spans import Span, frame_levels
from asr_runtime.models.seam import Attempt, EncodedSpan, Fault
from asr_runtime.text.fillers import may_be_filler

# Text with this confidence stands. It needs more where no detector has vouched for the span.
SURE_WITH_DETECTOR = 0.55
SURE_WITHOUT_DETECTOR = 0.7
NO_SPEECH_PROB = 0.6  # As in Whisper's own decoder.
BRIEF = 1.5  # Seconds of speech.
UNCLEAR = 0.5  # The share of a span's speech that the detector finds clear.
# That share plus the text's confidence: under 0.9 for most words made of music, and over 1 for
# most real ones, even in loud noise.
LEAST_SUPPORT = 0.95
SHORTEST_WORD = 0.1
SHORTEST_UNCLEAR_WORD = 0.18
# Whisper's no-speech probability is under this for most lone words, and over it for most music.
HEARS_SPEECH = 0.4
LEAST_WORD = 0.2  # The confidence that a word then needs.
# With no help from the detector, confidence must lead that probability, or else be this high.
LEAST_LEAD = 0.2
SURE_ALONE, SURE_IF_RELUCTANT = 0.75, 0.45
# The loud frames of speech are 6 times its soft ones or more, even 10 dB above a crowd. Those of a
# crowd are 2 or 3 times. Text from such steady sound is dropped or doubted below these confidences.
LEAST_SWING = 4.0
SHORTEST_DIN = 1.0
LEAST_IN_DIN, SURE_IN_DIN = 0.45, 0.75
CUT_LEVEL = 0.02  # Of the loudest frame. Two frames after a word's last strong one, more is left.


def cannot_be_speech(span: Span) -> bool:
    is_click = is_blip(span) and span.speech_seconds < SHORTEST_UNCLEAR_WORD
    return span.is_silent or span.seconds < SHORTEST_WORD or is_click


def is_blip(span: Span) -> bool:
    """Brief and never clearly speech: a cough, a note, or else a faint or whispered word."""
    return span.speech_seconds < BRIEF and not span.clear.any()


def is_mostly_clear(span: Span) -> bool:
    """Only such a span is worth pressing a model for words. Music would give some in the end."""
    return _clarity(span) >= UNCLEAR


def may_be_noise(span: Span) -> bool:
    return span.speech_seconds < BRIEF and not is_mostly_clear(span)


def is_steady(span: Span) -> bool:
    """Whether it lacks the rise and fall of syllables, as the din of a crowd does."""
    levels = frame_levels(span.samples)[span.voiced]
    if len(levels) * FRAME_SECONDS < SHORTEST_DIN:
        return False
    soft, loud = np.quantile(levels, (0.1, 0.9))
    return bool(loud < LEAST_SWING * soft)


def breaks_off(span: Span) -> bool:
    """Whether its speech stops at once from full strength, where a finished word would fade."""
    levels = frame_levels(span.samples)
    strong = np.flatnonzero(levels > levels.max() / LEAST_SWING)
    after = levels[strong[-1] + 2 :][:1] if len(strong) else levels
    return bool((after < levels.max() * CUT_LEVEL).all())


def is_confident(attempt: Attempt) -> bool:
    return attempt.confidence >= SURE_WITH_DETECTOR


def screen(
    attempt: Attempt, span: Span, encoded: EncodedSpan, *, has_detector: bool, is_reluctant: bool
) -> Attempt | None:
    """The attempt, or None if the span held no speech after all.

    A reluctant model seldom writes anything for noise, so its words count for more.
    """
    least = SURE_WITH_DETECTOR if has_detector else SURE_WITHOUT_DETECTOR
    is_sure = not attempt.fault and attempt.confidence >= least
    if has_detector and _is_noise(span, attempt, encoded, is_reluctant):
        return None
    if attempt.words and attempt.confidence < LEAST_IN_DIN and is_steady(span):
        return None
    if is_sure or not _seems_wordless(span, encoded, has_detector):
        return attempt
    # A shortcut in the encoder can cause this doubt, so the fault asks for an exact attempt first.
    # A din gets no such attempt.
    return None if attempt.exact or is_steady(span) else replace(attempt, fault=Fault.UNSURE)


def _clarity(span: Span) -> float:
    return float(span.clear.sum() / max(span.voiced.sum(), 1))


def _is_noise(span: Span, attempt: Attempt, encoded: EncodedSpan, is_reluctant: bool) -> bool:
    """Brief sound that both witnesses doubt. The surer one is, the less the other need be."""
    clarity, confidence = _clarity(span), attempt.confidence
    is_sure = not attempt.fault and is_confident(attempt)
    is_doubted = (clarity < UNCLEAR and not is_sure) or clarity + confidence < LEAST_SUPPORT
    if not (is_doubted or is_blip(span)) or span.speech_seconds >= BRIEF:
        return False
    if attempt.fault not in (None, Fault.UNSURE) or may_be_filler(attempt.text):
        return True
    if (no_speech := encoded.no_speech_prob()) is None:
        return confidence < (SURE_IF_RELUCTANT if is_reluctant else SURE_ALONE)
    if is_blip(span):
        return confidence < no_speech + LEAST_LEAD
    if clarity >= UNCLEAR:
        return no_speech > NO_SPEECH_PROB
    return no_speech >= HEARS_SPEECH or confidence < LEAST_WORD


def _seems_wordless(span: Span, encoded: EncodedSpan, has_detector: bool) -> bool:
    """Where the model cannot say, the detector is asked, unless it has already passed the span."""
    if (probability := encoded.no_speech_prob()) is not None:
        return probability > NO_SPEECH_PROB
    return not has_detector and bool(VoiceDetector()(span.samples).max() < CLEAR_SPEECH)
