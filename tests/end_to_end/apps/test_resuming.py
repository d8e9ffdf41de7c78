"""With real models, a run that is interrupted and resumed writes the very same file."""

from pathlib import Path

import pytest
import soundfile
from helpers.audio import RATE, join, read
from helpers.needs import parakeet
from helpers.reruns import ctrl_c, rerun, rerun_with

from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.seam import DecodeRequest


@pytest.mark.parametrize("model", ["whisper-tiny", "parakeet", "granite"])
def test_a_model_that_is_loaded_for_a_brief_use_hears_just_the_same(sample, model):
    def heard(*, is_brief):
        choice = ModelChoice(model, threads=2)
        choice.is_brief = is_brief
        with choice.load().encode(sample) as encoded:
            return encoded.decode(DecodeRequest())

    if model != "whisper-tiny":
        parakeet()
    assert heard(is_brief=True) == heard(is_brief=False)


# A beam is never batched. In a batch, some processors round differently from run to run.
@pytest.mark.parametrize("model", ["whisper-tiny --beam-size 2", "auto"])
def test_a_resumed_conversation(speech, tmp_path, monkeypatch, capsys, model):
    if model == "auto":
        parakeet()
    monkeypatch.chdir(tmp_path)
    calls = [read(clip.path) for clip in speech.clips("conversations")[:2]]
    soundfile.write("a.wav", join(*calls), RATE)
    command = ("a.wav", "-m", *model.split(), "-f", "json", "--word-timestamps", "-o")
    assert rerun(*command, "one") == 0
    assert rerun_with(ctrl_c, 12, *command, "two") is None
    assert rerun(*command, "two") == 0
    assert "resuming at" in capsys.readouterr().err
    assert Path("two/a.json").read_bytes() == Path("one/a.json").read_bytes()
