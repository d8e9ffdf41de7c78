"""The Python API, on the fake model."""

import dataclasses
import pickle
import threading

import numpy as np
import pytest
from helpers.audio import RATE, SAMPLE
from helpers.commands import wait_until
from helpers.fake import ENDLESS, SAMPLE_TEXT, SAMPLE_WORDS, say, sentences
from helpers.scoring import words

from asr_runtime import AsrError, Cancelled, Recognizer, Transcript


def test_the_main_job(fake, sample):
    result = fake.transcribe(sample)
    assert str(result) == result.text == SAMPLE_TEXT
    assert result.duration == len(sample) / RATE
    (segment,) = result.segments
    assert segment.confidence == 0.9
    assert (segment.doubtful, segment.words, result.warnings) == (False, (), ())
    assert fake.transcribe(SAMPLE) == result == Transcript.from_json(result.to("json"))
    with pytest.raises(dataclasses.FrozenInstanceError):
        segment.text = ""


@pytest.mark.parametrize("vad", [True, False])
@pytest.mark.parametrize("length", [0, 1, 894, 895])
def test_tiny_arrays_give_an_empty_transcript(fake, length, vad):
    for audio in (np.zeros(length), np.random.default_rng(0).normal(0, 0.01, length)):
        result = fake.transcribe(audio, vad=vad)
        assert (result.text, result.segments, result.duration) == ("", (), length / RATE)


def test_segments_come_before_the_audio_has_been_read(fake):
    audio, _ = sentences(60)
    seen = []
    stream = fake.segments(audio, progress=lambda done, total: seen.append((done, total)))
    first = next(stream)
    assert seen[-1][0] < 25
    assert (first, *stream) == fake.transcribe(audio).segments
    assert seen == sorted(seen)
    assert seen[-1] == (len(audio) / RATE,) * 2


def test_cancelling_keeps_what_was_finished(fake):
    audio, _ = sentences(30)
    cancel = threading.Event()
    with pytest.raises(Cancelled) as caught:
        fake.transcribe(audio, cancel=cancel, progress=lambda done, _: done > 30 and cancel.set())
    kept = pickle.loads(pickle.dumps(caught.value)).transcript.segments
    whole = fake.transcribe(audio).segments
    assert 5 < len(kept) < len(whole)
    assert kept == whole[: len(kept)]


def test_many_inputs_are_lazy_and_survive_a_bad_one(fake, sample):
    def inputs():
        yield from (sample, "missing.wav", SAMPLE)
        while True:
            yield sample

    results = fake.transcribe_many(inputs(), on_error="return")
    first, failure, third = (next(results) for _ in range(3))
    assert words(first) == words(third) == SAMPLE_WORDS
    assert isinstance(failure, AsrError)
    assert "missing.wav" in str(failure)
    results = fake.transcribe_many(inputs())
    assert next(results) == first
    with pytest.raises(AsrError, match=r"missing\.wav"):
        next(results)
    for one in (sample, str(SAMPLE)):
        with pytest.raises(AsrError, match="for one, use transcribe"):
            fake.transcribe_many(one)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"beam_size": 0}, "beam_size"),
        ({"beam_size": 2.5}, "beam_size"),
        ({"task": "summarise"}, "transcribe, translate"),
        ({"language": "germna"}, "did you mean 'german'"),
        ({"language": "xx"}, "unknown language"),
        ({"language": 7}, "language"),
        ({"sample_rate": 0}, "sample_rate"),
        ({"sample_rate": float("nan")}, "sample_rate"),
        ({"hotwords": [1]}, "hotwords"),
        ({"prompt": ["a", "b"]}, "prompt"),
        ({"progress": True}, "progress"),
        ({"temperature": 0}, "unknown keyword 'temperature'"),
    ],
)
def test_wrong_keywords_fail_at_the_call(fake, sample, keywords, message):
    with pytest.raises(AsrError, match=message):
        fake.segments(sample, **keywords)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "base"}, "did you mean 'whisper-base'"),
        ({"model": "./no/such/folder"}, "no model folder"),
        ({"model": SAMPLE}, "is a file"),
        ({"precision": "int3"}, "precision"),
        ({"device": "tpu"}, "device"),
        ({"threads": 0}, "threads"),
        ({"checkpoint": "whisper-tiny"}, "only for ONNX graphs"),
    ],
)
def test_wrong_models_are_explained(arguments, message):
    with pytest.raises(AsrError, match=message):
        Recognizer(**arguments)


def test_a_closed_recognizer_says_so(fake, sample):
    with fake:
        assert fake.transcribe(sample).text == SAMPLE_TEXT
    with pytest.raises(AsrError, match="closed"):
        fake.transcribe(sample)


def test_the_options_reach_the_model(fake, model, sample):
    options = {"language": "de", "task": "translate", "beam_size": 3, "prompt": "Hallo."}
    result = fake.transcribe(sample, hotwords=["a", "b"], exact_window=True, **options)
    ((_, exact, request),) = model.calls
    assert {name: getattr(request, name) for name in options} == options
    assert exact
    assert request.hotwords.children.keys() == {model.info.vocabulary.tokens("a")[0]}
    assert (result.language, result.language_probability) == ("de", 1)


def test_a_prompt_that_does_not_fit_is_warned_about(fake, sample):
    assert fake.transcribe(sample, prompt="x" * 39).warnings == ()
    assert "prompt's last 40 tokens" in fake.transcribe(sample, prompt="x" * 40).warnings[0]


def test_cancelling_ends_a_running_search_and_returns_its_lease(fake, model):
    cancel = threading.Event()
    threading.Thread(target=lambda: (wait_until(lambda: model.calls), cancel.set())).start()
    with pytest.raises(Cancelled):
        fake.transcribe(say(ENDLESS), cancel=cancel)
    wait_until(lambda: not model.leases)


@pytest.mark.parametrize("digits", [400, 5000])
@pytest.mark.parametrize("keyword", ["sample_rate", "beam_size", "start", "end"])
def test_a_huge_number_is_named_as_it_is(fake, keyword, digits):
    with pytest.raises(AsrError, match=rf"^{keyword} must be .*, not 1\.0e\+{digits}$"):
        fake.transcribe([], **{keyword: 10**digits})
