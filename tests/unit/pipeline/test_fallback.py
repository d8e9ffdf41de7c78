"""The guards, the fallbacks that they lead to, and the decision that nobody spoke."""

from dataclasses import replace

import numpy as np
import pytest
from helpers.audio import RATE, join, noise, silence
from helpers.fake import SAMPLE_TEXT, SENTENCES, say, sentences

from asr_runtime.models.seam import Attempt, Fault
from asr_runtime.text.words import TimedWord

TIMES = np.arange(5 * RATE) / RATE


NOT_SPEECH = {
    "zeros": silence(5),
    "faint noise": noise(5, 1e-4),
    "loud noise": noise(5, 0.2),
    "mains hum": 0.1 * np.sin(2 * np.pi * 50 * TIMES) + 0.03 * np.sin(2 * np.pi * 150 * TIMES),
    "tone": 0.3 * np.sin(2 * np.pi * 440 * TIMES),
    "clicks": 0.8 * (np.arange(len(TIMES)) % 4000 == 0),
    "chord": sum(0.1 * np.sin(2 * np.pi * hertz * TIMES) for hertz in (262, 330, 392)),
}


def faulty(condition, fault=Fault.LOOP):
    """Keeps three words and reports the fault, in the calls for which the condition holds."""
    return lambda attempt, call: (
        replace(attempt, words=attempt.words[:3], fault=fault) if condition(call) else attempt
    )


def outline(calls):
    return [(call.exact, call.request.beam_size, bool(call.request.prompt)) for call in calls]


@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_what_is_not_speech_never_reaches_the_model(fake, model, kind):
    result = fake.transcribe(NOT_SPEECH[kind])
    assert (result.segments, result.warnings, model.calls) == ((), (), [])


def test_fallbacks_come_in_a_fixed_order(fake, model):
    audio, spoken = sentences(2)
    model.spoil = faulty(lambda call: call.seconds > 5)
    result = fake.transcribe(audio, prompt="Foxes.")
    assert outline(model.calls) == [(False, 1, True), *[(True, 1, False)] * 3]
    assert [call.seconds > 5 for call in model.calls] == [True, True, False, False]
    assert [(s.text, s.doubtful) for s in result.segments] == [(t, False) for t, _, _ in spoken]
    assert result.warnings == ()


@pytest.mark.parametrize(
    ("fails", "calls"),
    [
        (lambda call: False, 1),
        (lambda call: not call.exact, 2),
        (lambda call: call.request.hotwords, 2),
    ],
    ids=["nothing", "the shortcut", "the hotwords"],
)
def test_the_first_attempt_that_passes_is_kept(fake, model, sample, fails, calls):
    model.spoil = faulty(fails)
    result = fake.transcribe(sample, hotwords="fox")
    assert (result.text, result.warnings, len(model.calls)) == (SAMPLE_TEXT, (), calls)


def test_what_still_fails_is_kept_as_doubtful(fake, model, sample):
    model.spoil = faulty(lambda call: True)
    result = fake.transcribe(sample)
    assert (result.text, result.segments[0].doubtful) == ("Quick brown fox", True)
    assert "began to repeat itself" in result.warnings[0]
    assert model.leases == []


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda a: replace(a, confidence=0.4), None),
        (lambda a: replace(a, confidence=0.35), "has low confidence"),
        (
            lambda a: replace(a, words=(a.words[0]._replace(end=a.words[10].end), *a.words[11:])),
            "may be missing words",
        ),
        (lambda a: replace(a, words=()), "no words were found"),
    ],
)
def test_each_guard_trips_on_its_fault(fake, model, change, warning):
    # Its halves give nothing, so that no split hides the fault.
    model.spoil = lambda attempt, call: change(attempt) if call.seconds > 5 else Attempt()
    result = fake.transcribe(join(*map(say, SENTENCES[:2])), exact_window=True)
    assert bool(result.warnings) == bool(warning)
    assert all(warning in text for text in result.warnings)
    assert all(segment.doubtful == (warning == "has low confidence") for segment in result.segments)


@pytest.mark.parametrize(
    ("confidence", "no_speech", "text", "calls"),
    [
        (0.9, (0.9, 0.9), SAMPLE_TEXT, 1),
        (0.5, (0.5, 0.5), SAMPLE_TEXT, 1),
        (0.5, (0.9, 0.1), SAMPLE_TEXT, 2),
        (0.5, (0.9, 0.9), "", 2),
    ],
    ids=["sure of the text", "one doubt", "only the shortcut doubts", "both doubt"],
)
def test_text_is_dropped_only_on_two_doubts(
    fake, model, sample, confidence, no_speech, text, calls
):
    model.spoil = lambda attempt, call: replace(attempt, confidence=confidence)
    model.no_speech_prob = lambda exact: no_speech[exact]
    result = fake.transcribe(sample)
    assert (result.text, len(model.calls)) == (text, calls)
    assert bool(result.warnings) == (not text), "clear speech never vanishes without a warning"


def test_without_vad_the_detector_is_the_second_witness(fake, model, sample):
    invented = TimedWord(" Thanks.", (-0.5,), 0.6, (1,), 1.0, 1.5)
    model.spoil = lambda attempt, call: replace(attempt, words=(invented,), confidence=0.6)
    model.no_speech_prob = lambda exact: None
    assert fake.transcribe(NOT_SPEECH["tone"], vad=False).text == ""
    assert fake.transcribe(sample, vad=False).text == "Thanks."
