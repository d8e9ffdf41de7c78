import copy
import dataclasses
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import (
    RATE,
    SAMPLE,
    SAMPLE_WORDS,
    join,
    moonshine_folder,
    read,
    say,
    sentences,
    wer,
    words,
)

from asr_runtime import AsrError, Cancelled, Recognizer, Transcript


def test_the_main_job(recognizer, sample):
    result = recognizer.transcribe(sample)
    assert str(result) == result.text == "The quick brown fox jumps over the lazy dog."
    assert result.duration == len(sample) / RATE
    (segment,) = result.segments
    assert 0.7 < segment.confidence <= 1
    assert (segment.doubtful, segment.words, result.warnings) == (False, (), ())
    assert recognizer.transcribe(SAMPLE) == result == Transcript.from_json(result.to("json"))
    with pytest.raises(dataclasses.FrozenInstanceError):
        segment.text = ""


@pytest.mark.parametrize(("name", "bound"), [("base", 13.0), ("moonshine", 12.6)])
def test_accuracy_on_hard_speech(request, speech, name, bound):
    clips = speech.clips("other")
    results = request.getfixturevalue(name).transcribe_many([c.path for c in clips], language="en")
    assert wer([clip.reference for clip in clips], results) <= bound


@pytest.mark.parametrize("options", [{"beam_size": 5}, {"beam_size": 9}, {"exact_window": True}])
def test_other_searches(recognizer, sample, options):
    assert words(recognizer.transcribe(sample, **options)) == SAMPLE_WORDS


def test_translation(base, speech):
    result = base.transcribe(speech.folder / "multilingual/fleurs-de-004.ogg", task="translate")
    assert result.language == "de"
    assert {"the", "of", "world"} <= set(words(result).split())


@pytest.mark.parametrize("word", ["yes", "stop"])
@pytest.mark.parametrize("margin", [0, 0.15])
def test_short_commands(recognizer, word, margin):
    audio = join(margin, say(f"{word}."), margin)
    assert words(recognizer.transcribe(audio)) == word


@pytest.mark.parametrize("vad", [True, False])
@pytest.mark.parametrize("length", [0, 1, 894, 895])
def test_tiny_arrays_give_an_empty_transcript(recognizer, length, vad):
    for audio in (np.zeros(length), np.random.default_rng(0).normal(0, 0.01, length)):
        result = recognizer.transcribe(audio, vad=vad)
        assert (result.text, result.segments, result.duration) == ("", (), length / RATE)


def test_the_same_audio_gives_the_same_result(recognizer, speech):
    clips = [samples for samples, _ in speech.short(4)]
    alone = [recognizer.transcribe(clip) for clip in clips]
    assert recognizer.transcribe(clips[0]) == alone[0]
    assert list(recognizer.transcribe_many(clips)) == alone
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(recognizer.transcribe, clips * 2)) == alone * 2


def test_a_long_recording_is_as_accurate_as_its_utterances(moonshine, speech):
    clips = speech.clips("chapters")
    audio, texts = [read(clip.path) for clip in clips], [clip.reference for clip in clips]
    whole = wer([" ".join(texts)], [moonshine.transcribe(join(*audio))])
    assert whole <= wer(texts, moonshine.transcribe_many(audio)) + 0.5


def test_pickling_and_closing(sample):
    with Recognizer("whisper-tiny", threads=1) as original:
        copies = [pickle.loads(pickle.dumps(original)), copy.deepcopy(original)]
    for recognizer in copies:
        assert words(recognizer.transcribe(sample)) == SAMPLE_WORDS
    with pytest.raises(AsrError, match="closed"):
        original.transcribe(sample)


def test_segments_come_before_the_audio_has_been_read(moonshine):
    audio, _ = sentences(60)
    seen = []
    stream = moonshine.segments(audio, progress=lambda done, total: seen.append((done, total)))
    first = next(stream)
    assert seen[-1][0] < 25
    assert (first, *stream) == moonshine.transcribe(audio).segments
    assert seen == sorted(seen)
    assert seen[-1] == (len(audio) / RATE,) * 2


def test_cancelling_keeps_what_was_finished(moonshine):
    audio, _ = sentences(30)
    cancel = threading.Event()
    with pytest.raises(Cancelled) as caught:
        moonshine.transcribe(
            audio, cancel=cancel, progress=lambda done, _: done > 30 and cancel.set()
        )
    kept = pickle.loads(pickle.dumps(caught.value)).transcript.segments
    whole = moonshine.transcribe(audio).segments
    assert 5 < len(kept) < len(whole)
    assert kept == whole[: len(kept)]


def test_many_inputs_are_lazy_and_survive_a_bad_one(moonshine, sample):
    def inputs():
        yield from (sample, "missing.wav", SAMPLE)
        while True:
            yield sample

    results = moonshine.transcribe_many(inputs(), on_error="return")
    first, failure, third = (next(results) for _ in range(3))
    assert words(first) == words(third) == SAMPLE_WORDS
    assert isinstance(failure, AsrError)
    assert "missing.wav" in str(failure)
    results = moonshine.transcribe_many(inputs())
    assert next(results) == first
    with pytest.raises(AsrError, match=r"missing\.wav"):
        next(results)
    for one in (sample, str(SAMPLE)):
        with pytest.raises(AsrError, match="for one, use transcribe"):
            moonshine.transcribe_many(one)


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
def test_wrong_keywords_fail_at_the_call(base, sample, keywords, message):
    with pytest.raises(AsrError, match=message):
        base.segments(sample, **keywords)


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


def test_foreign_graphs_say_what_they_lack(graphs, sample):
    with pytest.raises(AsrError, match="--checkpoint"):
        Recognizer(moonshine_folder("growing"))
    with pytest.raises(AsrError, match="not exported from this Whisper checkpoint"):
        Recognizer(moonshine_folder("growing"), checkpoint="whisper-tiny")
    with pytest.raises(AsrError, match="no word times"):
        Recognizer(**graphs("moonshine", "growing")).transcribe(sample, word_timestamps=True)
