"""The package as users install it: in a clean environment, away from the checkout."""

import os
import shutil
import subprocess
import sys
import urllib.request
import venv

import pytest
from helpers.audio import SAMPLE
from helpers.kernels import IS_X86
from helpers.needs import ROOT, needed
from helpers.scoring import words
from helpers.serving import Server
from helpers.speech import SAMPLE_WORDS

from asr_runtime.apps.server.page_routes import FILES as PAGE_FILES


@pytest.mark.parametrize(
    ("platform", "pythons"),
    [
        *((f"{machine}-manylinux_2_28", "3.11 3.14") for machine in ("x86_64", "aarch64")),
        ("x86_64-apple-darwin", "3.11 3.13"),
        ("aarch64-apple-darwin", "3.11 3.14"),
        ("x86_64-pc-windows-msvc", "3.11 3.14"),
        ("aarch64-pc-windows-msvc", "3.12 3.14"),
    ],
)
def test_the_tested_versions_need_no_compiler(platform, pythons):
    """With uv, since pip's --platform would read the markers as on this machine."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", ROOT / "pyproject.toml"]
    command += ["--only-binary=:all:", "--python-platform", platform, "--extra=serve"]
    command += ["--no-annotate", "--no-header", "--constraint", ROOT / "constraints.txt"]
    env = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": "14.0"}
    pinned = {*(ROOT / "constraints.txt").read_text().split()}
    for python in pythons.split():
        chosen = subprocess.check_output([*command, "--python-version", python], env=env, text=True)
        assert "\nonnxruntime==" in chosen
        assert {*chosen.split()} <= pinned, "run `python run.py constraints`"


def test_a_wheel_and_a_git_url_both_work_without_torch(tmp_path):
    needed(shutil.which("git") and (ROOT / ".git").exists(), "this is not a git checkout")
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
    venv.create(tmp_path / "env", with_pip=True)
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    env = {**os.environ, "PYTHONPATH": "", "ASR_RUNTIME_CACHE": str(tmp_path / "cache")}
    if os.name == "posix":  # With git, and no compiler.
        (programs / "git").symlink_to(shutil.which("git"))
        env["PATH"] = str(programs)

    def run(name, *arguments):
        return subprocess.check_output(
            [programs / name, *arguments], cwd=tmp_path, env=env, text=True
        )

    def install(source):
        run("python", "-m", "pip", "install", "--quiet", "--no-compile", source)

    wheel = next(tmp_path.glob("*.whl"))
    for source in (wheel, f"git+{ROOT.as_uri()}"):
        install(source)
        assert "torch" not in run("python", "-m", "pip", "freeze")
        assert list((tmp_path / "env").rglob("asr_runtime/py.typed"))
        assert words(run("transcribe", SAMPLE, "-m", "whisper-tiny", "--numerals")) == SAMPLE_WORDS
        listed = subprocess.run([programs / "asr-runtime", "models"], env=env, capture_output=True)
        assert (b"runs on asr-runtime's kernels" in listed.stderr) == IS_X86
        refused = subprocess.run([programs / "asr-runtime", "serve"], env=env, capture_output=True)
        assert b'".[serve]"' in refused.stderr
        command = [programs / "transcribe", SAMPLE, "-m", "whisper-tiny", "--diarize"]
        assert b'".[speakers]"' in subprocess.run(command, env=env, capture_output=True).stderr
        run("python", "-m", "pip", "uninstall", "--yes", "asr-runtime")
        shutil.rmtree(tmp_path / "cache")

    install(f"{wheel}[serve]")
    with Server(tmp_path, "-m", "whisper-tiny", command=str(programs / "asr-runtime")) as server:
        result = server.client().audio.transcriptions.create(file=SAMPLE, model="whisper-1")
        assert words(result.text) == SAMPLE_WORDS
        for name, file in PAGE_FILES.items():
            with urllib.request.urlopen(f"{server.url}/page/files/{name}") as response:
                assert response.read() == file.read_bytes()
