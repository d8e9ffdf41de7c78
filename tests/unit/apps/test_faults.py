"""An error that nobody foresaw ends one input, and no more."""

from pathlib import Path

import pytest
from helpers.fake import SENTENCES, say
from helpers.reruns import record, rerun

from asr_runtime import AsrError, AudioError, ModelError, OptionError, Recognizer
from asr_runtime.apps.jobs import reruns
from asr_runtime.audio.reading import files
from asr_runtime.pipeline.assembly import assembler

FAULTY = SENTENCES[1]


def failing(real, is_faulty):
    def call(*arguments, **keywords):
        result = real(*arguments, **keywords)
        if is_faulty(arguments, result):
            raise TypeError("got an unexpected keyword")
        return result

    return call


@pytest.fixture(params=["reading", "decoding", "assembling", "writing"])
def stage(request, fake, model, monkeypatch, tmp_path):
    """It fails there for the second of three files."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name, text in zip("abc", SENTENCES, strict=False):
        record(f"in/{name}.wav", text)
    owner, name, is_faulty = {
        "reading": (files, "open_file", lambda given, _: given[0].name.endswith("b.wav")),
        "decoding": (model, "spoil", lambda _, attempt: attempt.text == FAULTY),
        "assembling": (assembler, "segments_of", lambda given, _: given[0].attempt.text == FAULTY),
        "writing": (reruns, "file_content", lambda given, _: given[0].text == FAULTY),
    }[request.param]
    monkeypatch.setattr(owner, name, failing(getattr(owner, name), is_faulty))
    return request.param


@pytest.mark.usefixtures("stage")
def test_a_folder_goes_on(capsys):
    assert rerun("in", "-o", "out") == 1
    *_, summary = messages = capsys.readouterr().err.splitlines()
    assert summary == f"2 transcribed, 1 failed: {Path('in/b.wav')}"
    assert any("b.wav: an unexpected TypeError in test_faults.py" in line for line in messages)
    assert [Path("out", name).read_text().strip() for name in ("a.txt", "c.txt")] == SENTENCES[
        0:3:2
    ]
    assert not Path("out/b.txt").exists()


@pytest.mark.parametrize("stage", ["reading", "decoding", "assembling"], indirect=True)
def test_several_inputs_go_on(stage):
    paths = sorted(Path("in").iterdir())
    first, error, last = Recognizer("whisper-base").transcribe_many(paths, on_error="return")
    assert [first.text, last.text] == SENTENCES[0:3:2]
    assert (isinstance(error, AsrError), type(error.__cause__)) == (True, TypeError)


def test_the_callers_own_error_is_not_taken_for_an_inputs(fake):
    with pytest.raises(ZeroDivisionError):
        list(fake.transcribe_many([say(FAULTY)], on_error="return", progress=lambda *_: 1 / 0))


def test_each_kind_of_error_can_be_caught(fake, tmp_path):
    with pytest.raises(AudioError):
        fake.transcribe(tmp_path / "missing.wav")
    with pytest.raises(OptionError):
        fake.transcribe([], language="klingon")
    assert all(issubclass(kind, AsrError) for kind in (AudioError, ModelError, OptionError))
