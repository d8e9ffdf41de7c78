"""Sets up each contender: its environment, and the same weights in its own format."""

import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpus import WORK, model_source

# The converters need torch. The peers run without it, as their users would run them.
CONVERTER = ["torch==2.13.0", "transformers", "ctranslate2"]


class Setup(NamedTuple):
    python: str
    model: str
    packages: list[str]  # Whose versions to report.


def set_up(contender: str, model: str) -> Setup:
    if contender.startswith("asr-runtime"):
        return Setup(sys.executable, model_source(model), ["asr-runtime", "onnxruntime"])
    if contender == "moonshine-makers":
        if not (folder := os.environ.get("ASR_RUNTIME_TEST_MOONSHINE")):
            sys.exit("Set ASR_RUNTIME_TEST_MOONSHINE; see docs/development.md")
        return Setup(sys.executable, str(Path(folder, "official")), ["onnxruntime"])
    python = _program("faster-whisper", ["faster-whisper"], "python")
    return Setup(
        python, _converted(f"ct2-{model}", _to_ct2(model)), ["faster-whisper", "ctranslate2"]
    )


def versions(setup: Setup) -> list[str]:
    script = "import sys, importlib.metadata as m; [print(p, m.version(p)) for p in sys.argv[1:]]"
    return subprocess.check_output(
        [setup.python, "-c", script, *setup.packages], text=True
    ).splitlines()


def _to_ct2(model: str) -> Callable[[Path], list[str]]:
    return lambda folder: [
        _program("ct2-converter", CONVERTER, "ct2-transformers-converter"),
        *("--model", f"openai/{model}", "--output_dir", str(folder)),
        *("--copy_files", "tokenizer.json", "preprocessor_config.json"),
    ]


def _converted(name: str, command: Callable[[Path], list[str]]) -> str:
    folder, staging = WORK / name, WORK / f"{name}.partial"
    if not folder.exists():
        shutil.rmtree(staging, ignore_errors=True)
        subprocess.run(command(staging), check=True, stdout=sys.stderr)
        staging.rename(folder)
    return str(folder)


def _program(environment: str, packages: list[str], name: str) -> str:
    folder = WORK / "environments" / environment
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    if not (folder / "installed").exists():
        print(f"Installing {' '.join(packages)}", file=sys.stderr)
        venv.create(folder, with_pip=True, clear=True)
        pip = [str(programs / "python"), "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, "psutil", *packages], check=True, stdout=sys.stderr)
        (folder / "installed").touch()
    return str(programs / name)
