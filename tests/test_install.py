"""The package as users install it: in a clean environment, away from the checkout."""

import os
import shutil
import subprocess
import sys
import venv

from support import ROOT, SAMPLE, SAMPLE_WORDS, needed, words


def test_a_wheel_and_a_git_url_both_work_without_torch(tmp_path):
    needed(shutil.which("git") and (ROOT / ".git").exists(), "this is not a git checkout")
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
    venv.create(tmp_path / "env", with_pip=True)
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    env = {**os.environ, "PYTHONPATH": "", "ASR_RUNTIME_CACHE": str(tmp_path / "cache")}

    def run(name, *arguments):
        return subprocess.check_output(
            [programs / name, *arguments], cwd=tmp_path, env=env, text=True
        )

    for source in (next(tmp_path.glob("*.whl")), f"git+{ROOT.as_uri()}"):
        run("python", "-m", "pip", "install", "--quiet", "--no-compile", source)
        assert "torch" not in run("python", "-m", "pip", "freeze")
        assert list((tmp_path / "env").rglob("asr_runtime/py.typed"))
        assert words(run("transcribe", SAMPLE, "-m", "whisper-tiny")) == SAMPLE_WORDS
        run("python", "-m", "pip", "uninstall", "--yes", "asr-runtime")
        shutil.rmtree(tmp_path / "cache")
