"""Decides that a span held no speech, where both the model and a second witness have doubts."""

from asr_runtime.audio.spans import CLEAR_SPEECH, Span
from asr_runtime.audio.voice import VoiceDetector
from asr_runtime.pipeline.reading import Reading

# Text with this confidence stands. It needs more where no detector has vouched for the span.
SURE_WITH_DETECTOR = 0.55
SURE_WITHOUT_DETECTOR = 0.7
NO_SPEECH_CHANCE = 0.6  # As in Whisper's own decoder.
BRIEF = 1.5  # Seconds of speech.
UNCLEAR = 0.5  # The share of a span's speech that the detector finds clear.
# That share plus the text's confidence: under 0.9 for most words made of music, and over 1 for
# most real ones, even in loud noise.
LEAST_SUPPORT = 0.95
SHORTEST_WORD = 0.1


def is_sure(reading: Reading, *, has_detector: bool) -> bool:
    least = SURE_WITH_DETECTOR if has_detector else SURE_WITHOUT_DETECTOR
    return not reading.fault and reading.hypothesis.confidence >= least


def cannot_be_speech(span: Span) -> bool:
    """Too short for a word, or brief and never clearly speech, as a cough or a note is."""
    is_blip = span.speech_seconds < BRIEF and not span.clear.any()
    return span.is_silent or span.seconds < SHORTEST_WORD or is_blip


def is_noise(reading: Reading) -> bool:
    """Brief sound that both witnesses doubt. The surer one is, the less the other need be."""
    span = reading.span
    if span.speech_seconds >= BRIEF:
        return False
    clarity = float(span.clear.sum() / max(span.voiced.sum(), 1))
    if clarity < UNCLEAR and not is_sure(reading, has_detector=True):
        return True
    return clarity + reading.hypothesis.confidence < LEAST_SUPPORT


def detector_hears_nothing(span: Span) -> bool:
    """A second opinion for a model that has no token with which to say that nobody speaks."""
    return bool(VoiceDetector()(span.samples).max() < CLEAR_SPEECH)
