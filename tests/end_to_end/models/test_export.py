"""`asr-runtime export`."""

import soundfile
from helpers import random_models
from helpers.audio import SAMPLE, silence
from helpers.commands import assert_one_line, run
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS

from asr_runtime import Recognizer
from asr_runtime.apps.cli.main import main
from asr_runtime.models.loading.export import TOLERANCES


def test_a_bundle_runs_elsewhere_without_network_or_cache(tmp_path):
    done = run("asr-runtime", "export", "whisper-tiny", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "decoder_step.onnx.data" in done.stdout
    assert "Against float32: the same best token at 11 of 11 positions" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["models"]
    moved = (tmp_path / "models/whisper-tiny-cpu-int8").rename(tmp_path / "moved")
    bare = {"HF_HUB_OFFLINE": 1, "HF_HOME": tmp_path / "hub", "ASR_RUNTIME_CACHE": tmp_path / "new"}
    assert words(run("transcribe", SAMPLE, "-m", moved, env=bare).stdout) == SAMPLE_WORDS


def test_an_empty_folder_is_filled_and_a_full_one_is_left_alone(tmp_path, tmp_path_factory):
    random_models.moonshine(checkpoint := tmp_path_factory.mktemp("checkpoint"), hidden_size=104)
    (checkpoint / "LICENSE").write_text("Free.")
    command = ["export", checkpoint, "-o", ".", "--target", "static"]
    done = run("asr-runtime", *command, "--precision", "mixed", "--audio", SAMPLE, cwd=tmp_path)
    assert "rtol 0.01 and atol 0.1" in done.stdout
    assert "computes most float16 operators in float32" in done.stderr
    files = {path.name: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    assert {"manifest.json", "LICENSE", "host.safetensors", "decoder_prefill.onnx"} <= files.keys()
    again = run("asr-runtime", *command, cwd=tmp_path)
    assert (again.returncode, "not an empty folder" in again.stderr) == (2, True)
    assert {path.name: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == files


def test_wrong_calls_write_nothing(graphs, tmp_path):
    soundfile.write(tmp_path / "quiet.wav", silence(1), 16_000)
    for arguments, status, phrase in (
        (["whisper-tiny", "--precision", "float16"], 2, "the cpu target has no float16"),
        (["whisper-tiny", "--audio", "quiet.wav"], 1, "no speech"),
        (["whisper-tiny", "--audio", "none.wav"], 1, "no such file"),
        ([graphs("whisper-tiny", "cpu")["model"]], 2, "needs the checkpoint"),
    ):
        assert_one_line(run("asr-runtime", "export", *arguments, cwd=tmp_path), status, phrase)
    assert [path.name for path in tmp_path.iterdir()] == ["quiet.wav"]


def test_a_bundle_that_fails_its_check_is_not_left_behind(tmp_path, monkeypatch, capsys):
    random_models.whisper(tmp_path / "checkpoint")
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
    monkeypatch.setitem(TOLERANCES, "float16", (0, 1e-7))
    folder = tmp_path / "deep/down"
    assert (
        main(["export", str(tmp_path / "checkpoint"), "-o", str(folder), "--target", "cuda"]) == 1
    )
    assert "stray too far from float32" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint"]


def test_a_transducer_is_exported_for_each_target_that_it_has(graphs, tmp_path):
    command = ("asr-runtime", "export", graphs("random-tdt", "checkpoint")["model"])
    for target in ("cpu", "cuda"):
        done = run(*command, "--target", target, "-o", tmp_path / target)
        assert "Against float32" in done.stdout, done.stderr
        assert Recognizer(tmp_path / target).transcribe(SAMPLE).text
    done = run(*command, "--target", "static", "-o", tmp_path / "static")
    assert (done.returncode, "choose cpu, portable, cuda" in done.stderr) == (2, True)
    assert not (tmp_path / "static").exists()
