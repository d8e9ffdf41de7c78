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
CT2_CONVERTER = ["torch==2.13.0", "transformers", "ctranslate2"]
OPENVINO_CONVERTER = ["torch==2.13.0", "optimum-intel", "openvino-genai"]
OPTIMUM = ["torch==2.13.0", "optimum-onnx[onnxruntime]"]


class Setup(NamedTuple):
    python: str
    model: str
    packages: list[str]  # Whose versions to report.


def set_up(contender: str, model: str, ggml: Path | None) -> Setup:
    if contender.startswith("asr-runtime"):
        return Setup(sys.executable, model_source(model), ["asr-runtime", "onnxruntime"])
    if contender == "moonshine-makers":
        if not (folder := os.environ.get("ASR_RUNTIME_TEST_MOONSHINE")):
            sys.exit("Set ASR_RUNTIME_TEST_MOONSHINE; see docs/development.md")
        return Setup(sys.executable, str(Path(folder, "official")), ["onnxruntime"])
    if contender.startswith("onnx-asr"):
        if not (folder := os.environ.get("ASR_RUNTIME_TEST_NEMO")):
            sys.exit("Set ASR_RUNTIME_TEST_NEMO; see docs/benchmarks.md")
        return Setup(_program("onnx-asr", ["onnx-asr[cpu]"], "python"), folder, ["onnx-asr"])
    if contender == "whisper.cpp":
        if not ggml or not ggml.is_file():
            sys.exit(f"whisper.cpp needs {model} as a q8_0 file; give its path with --ggml")
        return Setup(_program(contender, ["pywhispercpp"], "python"), str(ggml), ["pywhispercpp"])
    if contender == "optimum":  # The model is then a folder that it exported.
        return Setup(_program(contender, OPTIMUM, "python"), model, ["optimum-onnx", "onnxruntime"])
    if contender == "openvino":
        python = _program(contender, ["openvino-genai"], "python")
        return Setup(python, _converted("openvino", model, _to_openvino), ["openvino-genai"])
    python = _program("faster-whisper", ["faster-whisper"], "python")
    return Setup(python, _converted("ct2", model, _to_ct2), ["faster-whisper", "ctranslate2"])


def sherpa_onnx() -> str:
    return _program("sherpa-onnx", ["numpy", "sherpa-onnx"], "python")


def versions(setup: Setup) -> list[str]:
    script = "import sys, importlib.metadata as m; [print(p, m.version(p)) for p in sys.argv[1:]]"
    return subprocess.check_output(
        [setup.python, "-c", script, *setup.packages], text=True
    ).splitlines()


def _to_ct2(repository: str, folder: Path) -> list[str]:
    return [
        _program("ct2-converter", CT2_CONVERTER, "ct2-transformers-converter"),
        *("--model", repository, "--output_dir", str(folder)),
        *("--copy_files", "tokenizer.json", "preprocessor_config.json"),
    ]


def _to_openvino(repository: str, folder: Path) -> list[str]:
    return [
        _program("openvino-converter", OPENVINO_CONVERTER, "optimum-cli"),
        *("export", "openvino", "--model", repository, "--weight-format", "int8", str(folder)),
    ]


def _converted(kind: str, model: str, command: Callable[[str, Path], list[str]]) -> str:
    folder, staging = WORK / f"{kind}-{model}", WORK / f"{kind}-{model}.partial"
    if not folder.exists():
        shutil.rmtree(staging, ignore_errors=True)
        subprocess.run(command(f"openai/{model}", staging), check=True, stdout=sys.stderr)
        staging.rename(folder)
    return str(folder)


def _program(environment: str, packages: list[str], name: str) -> str:
    folder = WORK / "environments" / environment
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    if not (folder / "installed").exists():
        print(f"Installing {' '.join(packages)}", file=sys.stderr)
        venv.create(folder, with_pip=True, clear=True)
        pip = [str(programs / "python"), "-m", "pip", "--quiet"]
        subprocess.run([*pip, "install", "psutil", *packages], check=True, stdout=sys.stderr)
        # optimum-intel brings it in. Nothing here needs it, and it breaks beside a CPU-only torch.
        subprocess.run([*pip, "--quiet", "uninstall", "--yes", "torchvision"], check=True)
        (folder / "installed").touch()
    return str(programs / name)
