"""What other systems and processors do differently, played here."""

import errno
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soxr
from helpers.audio import RATE, join
from helpers.commands import run
from helpers.fake import SENTENCES
from helpers.hub import serving
from helpers.reruns import record, rerun
from numpy._core._multiarray_umath import __cpu_features__ as features

from asr_runtime import AsrError
from asr_runtime.apps.cli import shell
from asr_runtime.audio.resampling import FFmpegResampler
from asr_runtime.engine.kernels.library import NoKernels, instruction_sets
from asr_runtime.engine.sessions import providers
from asr_runtime.errors import quoted
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.support import atomic
from asr_runtime.support.atomic import write_whole


@pytest.mark.parametrize(
    ("system", "machine", "feature", "target"),
    [
        ("linux", "x86_64", "AVX2", "cpu"),
        ("linux", "x86_64", "SSE42", "portable"),
        ("linux", "aarch64", "ASIMDDP", "cpu"),
        ("linux", "aarch64", "ASIMD", "portable"),
        ("win32", "ARM64", "ASIMD", "cpu"),
    ],
)
def test_the_recipe_follows_the_processor(monkeypatch, system, machine, feature, target):
    monkeypatch.setattr(providers, "runs_cpu_target", lambda: True)
    monkeypatch.setattr("platform.machine", lambda: machine)
    for name in features:
        monkeypatch.setitem(features, name, name == feature)
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(providers, "why_no_kernels", lambda: "they were not compiled")
    assert providers.choose_variant("cpu", "auto") == (target, "int8")
    assert providers.choose_variant("cpu", "float32") == ("cpu", "float32")


def test_a_processor_without_avx2_never_loads_the_kernels(monkeypatch):
    monkeypatch.setitem(features, "AVX2", False)
    monkeypatch.setattr("ctypes.CDLL", None)
    with pytest.raises(NoKernels, match="AVX2"):
        instruction_sets()


@pytest.mark.parametrize(("refusals", "is_written"), [(3, True), (99, False)])
def test_windows_waits_for_a_virus_scanner(tmp_path, monkeypatch, refusals, is_written):
    real, held = Path.replace, iter(range(refusals))

    def replace(source, target):
        if next(held, None) is not None:
            raise PermissionError(errno.EACCES, "Used by another process", source, 32, target)
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr(atomic, "WAITS", (0,) * 7)
    monkeypatch.setattr(sys, "platform", "win32")
    if is_written:
        write_whole(tmp_path / "talk.txt", "text")
    else:
        with pytest.raises(AsrError, match="Used by another process; close any program"):
            write_whole(tmp_path / "talk.txt", "text")
    assert [path.name for path in tmp_path.iterdir()] == ["talk.txt"] * is_written


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses")
@pytest.mark.parametrize("flags", [["-o", "."], ["-O", "a.txt", "--overwrite"]])
def test_an_output_that_is_held_open_costs_no_text(fake, tmp_path, monkeypatch, capsys, flags):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(atomic, "WAITS", ())
    record("a.wav", SENTENCES[0])
    assert rerun("a.wav", *flags) == 0
    record("a.wav", SENTENCES[1], SENTENCES[2])
    with Path("a.txt").open() as held:
        assert rerun("a.wav", *flags) == 1
        assert held.read().strip() == SENTENCES[0]
    assert capsys.readouterr().err.strip().endswith("close any program that has it open")
    assert SENTENCES[2] in Path("a.new.txt").read_text()


@pytest.mark.parametrize(
    ("system", "path", "typed"),
    [
        ("linux", "models/a-1.b", "models/a-1.b"),
        ("linux", "my $HOME/a", "'my $HOME/a'"),
        ("win32", r"C:\models\a-1.b", r"C:\models\a-1.b"),
        ("win32", r"C:\My Files\R&D", r'"C:\My Files\R&D"'),
    ],
)
def test_a_path_in_a_hint_can_be_pasted(monkeypatch, system, path, typed):
    monkeypatch.setattr(sys, "platform", system)
    assert quoted(path) == typed


def test_the_server_needs_no_soxr():
    script = """if True:
        import sys
        sys.modules["soxr"] = None
        import numpy, asr_runtime.apps.server.app
        from asr_runtime.audio.resampling import resampler
        print(len(resampler(8000, 1, 24_000)(numpy.zeros((800, 1), "f4"), True)))"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) == 2400


def test_a_closed_pipe_on_windows_does_not_cost_the_files(monkeypatch):
    def closed(*_, **__):
        raise OSError(errno.EINVAL, "Invalid argument")

    discarded = []
    monkeypatch.setattr(shell, "print", closed, raising=False)
    monkeypatch.setattr(shell, "discard_output", lambda: discarded.append(True))
    monkeypatch.setattr(sys, "platform", "win32")
    shell.write_output("text", is_only_output=False)
    assert discarded
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(OSError, match="Invalid"):
        shell.write_output("text", is_only_output=False)


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_ffmpeg_resamples_as_soxr_does_whatever_the_blocks(sample, rate):
    given = soxr.resample(np.stack([join(sample, 1), join(1, sample)], axis=1), RATE, rate)
    whole, resample = FFmpegResampler(rate, 2)(given, True), FFmpegResampler(rate, 2)
    parts = [resample(block, False) for block in np.split(given, [0, 1, 700, 20_000])]
    np.testing.assert_array_equal(np.concatenate([*parts, resample(given[:0], True)]), whole)
    expected = soxr.resample(given, rate, RATE)
    assert abs(len(whole) - len(expected)) <= 1
    difference = whole[: len(expected) - 1] - expected[:-1]
    assert np.linalg.norm(difference) < 0.05 * np.linalg.norm(expected)
    assert FFmpegResampler(rate, 2)(given[:0], True).shape == (0, 2)


@pytest.mark.parametrize(
    ("device", "options"),
    [("cuda:x", None), ("cpu:1", None), ("cuda:1", {"device_id": 0}), ("cuda", ["a"]), (1, None)],
)
def test_wrong_devices_and_provider_options(device, options):
    with pytest.raises(ValueError, match=r"device|provider_options"):
        ModelChoice("whisper-tiny", device=device, provider_options=options)


def test_a_download_without_symbolic_links_is_quiet(tmp_path, monkeypatch):
    script = """if True:
        import os
        from asr_runtime.store import hub
        def refuse(*_, **__):
            raise OSError(22, "A required privilege is not held by the client")
        os.symlink = refuse
        print(hub.single_file(hub.HubModel("acme/model"), "a.txt", afresh=False).read_text())"""
    (tmp_path / "a.txt").write_text("fetched")
    with serving(tmp_path, tmp_path / "downloads", monkeypatch):
        done = run("python", "-c", script, env={"HF_HUB_OFFLINE": 0})
    assert (done.stdout, done.stderr) == ("fetched\n", "")
