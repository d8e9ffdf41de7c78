"""Decides whether a span holds speech. Text is dropped only when two witnesses doubt it."""

from dataclasses import replace

from asr_runtime.model import Attempt, EncodedSpan, Fault
from asr_runtime.vad.detector import VoiceDetector
from asr_runtime.vad.spans import CLEAR_SPEECH, Span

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
NOTABLE_SPEECH = 0.15  # Seconds. Less clear speech than this, without words, gets no warning.


def cannot_be_speech(span: Span) -> bool:
    """Too short for a word, or brief and never clearly speech, as a cough or a note is."""
    is_blip = span.speech_seconds < BRIEF and not span.clear.any()
    return span.is_silent or span.seconds < SHORTEST_WORD or is_blip


def is_clear_speech(span: Span) -> bool:
    return span.clear_seconds >= NOTABLE_SPEECH and not span.is_silent


def is_mostly_clear(span: Span) -> bool:
    """Only such a span is worth pressing a model for words. Music would give some in the end."""
    return _clarity(span) >= UNCLEAR


def may_be_noise(span: Span) -> bool:
    return span.speech_seconds < BRIEF and not is_mostly_clear(span)


def is_confident(attempt: Attempt) -> bool:
    return attempt.confidence >= SURE_WITH_DETECTOR


def screen(
    attempt: Attempt, span: Span, encoded: EncodedSpan, *, has_detector: bool
) -> Attempt | None:
    """The attempt, or None if the span held no speech after all."""
    least = SURE_WITH_DETECTOR if has_detector else SURE_WITHOUT_DETECTOR
    is_sure = not attempt.fault and attempt.confidence >= least
    if has_detector and _is_noise(span, attempt.confidence, is_sure):
        return None
    if is_sure or not _seems_wordless(span, encoded, has_detector):
        return attempt
    # A shortcut in the encoder can cause this doubt, so the fault asks for an exact attempt first.
    return None if attempt.exact else replace(attempt, fault=Fault.UNSURE)


def _clarity(span: Span) -> float:
    return float(span.clear.sum() / max(span.voiced.sum(), 1))


def _is_noise(span: Span, confidence: float, is_sure: bool) -> bool:
    """Brief sound that both witnesses doubt. The surer one is, the less the other need be."""
    clarity = _clarity(span)
    is_doubted = (clarity < UNCLEAR and not is_sure) or clarity + confidence < LEAST_SUPPORT
    return is_doubted and span.speech_seconds < BRIEF


def _seems_wordless(span: Span, encoded: EncodedSpan, has_detector: bool) -> bool:
    """Where the model cannot say, the detector is asked, unless it has already passed the span."""
    if (probability := encoded.no_speech_prob()) is not None:
        return probability > NO_SPEECH_PROB
    return not has_detector and bool(VoiceDetector()(span.samples).max() < CLEAR_SPEECH)
