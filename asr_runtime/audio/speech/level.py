"""Makes a span more like those that the models were trained on: its level and its edges."""

import math
from dataclasses import replace

import numpy as np

from asr_runtime.audio.conditioner import FRAME
from asr_runtime.audio.speech.spans import Span, frame_levels, runs
from asr_runtime.support.tensors import Floats

# Ordinary recordings lie within these bounds and reach the model untouched.
LARGEST_OFFSET = 0.05  # As a share of the peak.
ORDINARY_PEAKS = (0.05, 1.5)
USUAL_PEAK = 0.3
GAIN_STEP = 16
# Speech has at least this many samples within this factor of its peak.
CLICK_SAMPLES, CLICK_HEIGHT = 100, 8
# The models skip a speaker who is this far below another in the same span.
FAINT = 0.1
FEWEST_FAINT_FRAMES = 16  # Soft sounds within loud speech are shorter.
FADING_FRAMES = 5  # Next to the loud speech, and so no measure of the faint one.
SHORT_COMMAND = 1.0  # Seconds.
LEAD_IN_FRAMES = 8
BRIEF_SPEECH = 1.5  # Seconds.
AUDIBLE = 0.03  # As a share of the speech's level.
SOFT_FRAMES = 6  # Of a word, that may lie outside what the detector marks.


def with_lead_in(span: Span) -> Span:
    """A lone word that starts at once is often misheard, so silence is put before it."""
    is_abrupt = span.seconds < SHORT_COMMAND and span.voiced[:LEAD_IN_FRAMES].any()
    return span.after_silence(LEAD_IN_FRAMES) if is_abrupt else span


def trimmed(span: Span, margin: int = 0) -> Span:
    """Brief speech without the silence around it, in which some models would overlook it.

    Longer speech keeps its margins: trimming those too cost Parakeet a tenth more errors.
    """
    if span.speech_seconds >= BRIEF_SPEECH or len(span.pieces) > 1 or not span.voiced.any():
        return span
    levels, voiced = frame_levels(span.samples), np.flatnonzero(span.voiced)
    loud = np.flatnonzero(levels >= AUDIBLE * levels[voiced].max())
    first, last = max(loud[0], voiced[0] - SOFT_FRAMES), min(loud[-1], voiced[-1] + SOFT_FRAMES)
    part = span.part(max(int(first) - margin, 0), int(last) + 1 + margin)
    return replace(part, ends_utterance=span.ends_utterance)


def levelled(span: Span) -> Floats:
    samples = _without_clicks(span.samples)
    peak = float(np.abs(samples - (offset := samples.mean())).max())
    if abs(offset) > LARGEST_OFFSET * peak:
        samples = samples - offset
    if not span.voiced.all():  # Without a detector, faint speech cannot be told from a pause.
        samples = _with_faint_speech_raised(samples, span)
    if peak and not ORDINARY_PEAKS[0] <= peak <= ORDINARY_PEAKS[1]:
        samples = samples * np.float32(USUAL_PEAK / peak)
    return samples


def levelled_in_steps(span: Span) -> Floats:
    """For an encoder that keeps its state, and starts afresh when the samples so far change.

    The gain stays as it is while the span grows, until the peak has risen several times over.
    """
    peak = float(np.ptp(span.samples)) / 2
    steps = math.ceil(math.log(ORDINARY_PEAKS[0] / peak, GAIN_STEP)) if peak else 0
    return span.samples * np.float32(GAIN_STEP ** max(steps, 0))


def _without_clicks(samples: Floats) -> Floats:
    """A few samples far above all the rest would otherwise set the level."""
    sizes = np.abs(samples)
    if np.count_nonzero(sizes > sizes.max() / CLICK_HEIGHT) >= min(CLICK_SAMPLES, len(sizes)):
        return samples
    limit = np.sort(sizes)[-CLICK_SAMPLES:][0]
    return samples.clip(-limit, limit) if limit else samples


def _with_faint_speech_raised(samples: Floats, span: Span) -> Floats:
    peaks = np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), FRAME)) + 1e-9
    gains = np.ones(len(peaks))
    for first, last in runs(peaks < FAINT * peaks.max()):
        inner = slice(first + FADING_FRAMES, max(last - FADING_FRAMES, 0))
        if span.voiced[inner].sum() >= FEWEST_FAINT_FRAMES:
            gains[first:last] = (
                0.5 * peaks.max() / np.maximum(peaks[first:last], peaks[inner].max())
            )
    if gains.max() == 1:
        return samples
    # The gain at each frame's edges is its smaller neighbour's, so loud frames are never raised.
    edges = np.minimum(np.append(gains[0], gains), np.append(gains, gains[-1]))
    ramp = np.interp(np.arange(len(samples)), np.arange(len(edges)) * FRAME, edges)
    return (samples * ramp).astype(np.float32)
