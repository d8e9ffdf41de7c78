"""The README's first use. It needs only the `unit-test` extra, so it runs in every place."""

import pytest
from helpers.audio import encode
from helpers.commands import run
from helpers.needs import parakeet

from asr_runtime import Recognizer
from asr_runtime.audio.reading.load import SAMPLE_TEXT


@pytest.mark.parametrize(("name", "codec"), [("talk.mp3", "mp3"), ("talk.m4a", "aac")])
def test_the_default_model_transcribes_what_people_record(sample, tmp_path, name, codec):
    parakeet()
    encode(path := tmp_path / name, sample, codec)
    with Recognizer() as recognizer:  # In this process, where a deprecation is an error.
        assert recognizer.transcribe(path).text == SAMPLE_TEXT
    done = run("transcribe", name, "-m", "auto", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{SAMPLE_TEXT}\n", "")
