"""The manual's examples run."""

import shutil
import sys
from contextlib import ExitStack

import pytest
from helpers.audio import SAMPLE, join
from helpers.commands import SMALL_MODEL
from helpers.manual import blocks
from helpers.portaudio import FakePortAudio
from helpers.scoring import words
from helpers.serving import Server
from helpers.speech import SAMPLE_WORDS, say

from asr_runtime import Recognizer

USUAL_ADDRESS = "127.0.0.1:8000"


@pytest.mark.parametrize("code", blocks("python"))
def test_examples_run(code, base, sample, tmp_path, monkeypatch, capsys):
    class Speaking(FakePortAudio):
        def InputStream(self, **settings):
            stream = super().InputStream(**settings)
            self.deliver(join(sample, 1, say("That is all, goodbye."), 1))
            return stream

    monkeypatch.setitem(sys.modules, "sounddevice", Speaking())
    monkeypatch.setattr(Recognizer.__init__, "__defaults__", (SMALL_MODEL,))
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "talk.flac")
    with ExitStack() as stack:
        if USUAL_ADDRESS in code:
            server = stack.enter_context(Server(tmp_path, command="asr-runtime"))
            code = code.replace(USUAL_ADDRESS, f"127.0.0.1:{server.port}")
        exec(code, {})
    assert SAMPLE_WORDS in words(capsys.readouterr().out)
