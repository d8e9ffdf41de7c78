"""The `kernels` target in each family: near to float32, and the same whatever runs beside it."""

import numpy as np
import pytest
from helpers.audio import RATE
from helpers.kernels import error, x86_only
from helpers.models import model_of
from helpers.needs import parakeet

from asr_runtime import Recognizer
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.loading.export import compare
from asr_runtime.models.transducer.engines import TransducerEngine

pytestmark = x86_only

RANDOM = ("random-tdt", "random-rnnt", "random-ctc", "random-granite", "random-moonshine")


@pytest.mark.parametrize("name", [*RANDOM, "whisper-tiny", "moonshine"])
def test_scores_are_near_float32_and_the_same_on_any_threads(load, graphs, sample, name):
    tokens, expected = load(name, "cpu").logits(sample)
    one, three = (
        ModelChoice(**graphs(name, "kernels", "int8"), threads=count).load() for count in (1, 3)
    )
    _, found = one.logits(sample, tokens)
    passed, report = compare(expected, found, "int8")
    assert passed, report
    assert error(found, expected) < error(one.logits(sample[::-1], tokens)[1], expected)
    np.testing.assert_array_equal(three.logits(sample, tokens)[1], found)


def test_parakeets_encoder_is_within_7_percent_of_float32(load, speech):
    """The median, since now and then a frame tips the other way, and which differs by machine."""
    exact, ours = load("parakeet", "cpu"), load("parakeet", "kernels", "int8")
    clips = [ours.family.features(samples) for samples, _ in speech.short(15)]
    errors = [error(ours.engine.encode(clip), exact.engine.encode(clip)) for clip in clips]
    assert np.median(errors) <= 0.07


def test_clips_that_share_a_call_get_the_frames_that_they_would_alone(load, sample):
    model = load("random-tdt", "kernels", "int8")
    clips = [sample[:length] for length in (1, 1280, 1440, 9000, 30_001)]
    ready = model.having_encoded(clips)
    for clip in (*clips, sample[::-1]):
        np.testing.assert_array_equal(ready.logits(clip)[1], model.logits(clip)[1])


@pytest.mark.parametrize("fails", [False, True])
def test_brief_clips_that_wait_together_share_calls(speech, monkeypatch, fails):
    def encode(engine, *features):
        sizes.append(len(features))
        if fails and len(features) > 1:
            raise MemoryError
        return unwatched(engine, *features)

    recognizer, sizes, unwatched = Recognizer(parakeet(), threads=2), [], TransducerEngine.encode
    clips = [
        samples[: RATE * (2 if n % 5 else 4)] for n, (samples, _) in enumerate(speech.short(10))
    ]
    alone = [recognizer.transcribe(clip, word_timestamps=True) for clip in clips]
    assert model_of(recognizer).info.shared_seconds
    monkeypatch.setattr(TransducerEngine, "encode", encode)
    assert list(recognizer.transcribe_many(clips, word_timestamps=True)) == alone
    assert max(sizes) > 1
    assert fails or sum(sizes) == len(clips), "none is encoded twice"
