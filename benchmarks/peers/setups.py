"""Sets up each runtime: its environment, and the same weights in its own format."""

import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.data.corpus import ROOT, WORK, model_source

# The converters need torch. The peers run without it, as their users would run them.
CT2_CONVERTER = ["torch==2.13.0", "transformers", "ctranslate2"]
OPENVINO_CONVERTER = ["torch==2.13.0", "optimum-intel", "openvino-genai"]
NEMO_TOOL = ROOT.parent / "shared/tools/parakeet_nemo_graphs.py"
PACKAGES = {
    "onnx-asr": "onnx-asr[cpu]",
    "faster-whisper": "faster-whisper",
    "OpenVINO GenAI": "openvino-genai",
}


class Setup(NamedTuple):
    python: str
    model: str


def set_up(runtime: str, model: str) -> Setup:
    if runtime not in PACKAGES:
        return Setup(sys.executable, model_source(model))
    package = PACKAGES[runtime]
    python = _program(package.partition("[")[0], [package], "python")
    if runtime == "faster-whisper":
        return Setup(python, _converted("ct2", model, _to_ct2))
    if runtime == "OpenVINO GenAI":
        return Setup(python, _converted("openvino", model, _to_openvino))
    # It traces the graphs from transformers, unless they are there.
    subprocess.run([sys.executable, NEMO_TOOL, folder := WORK / "nemo"], check=True)
    return Setup(python, str(folder))


def version(runtime: str, setup: Setup) -> str:
    """That of a peer, and nothing for ours."""
    if runtime not in PACKAGES:
        return ""
    script = "import sys, importlib.metadata as m; print(m.version(sys.argv[1]))"
    command = [setup.python, "-c", script, PACKAGES[runtime].partition("[")[0]]
    return ".".join(subprocess.check_output(command, text=True).strip().split(".")[:3])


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
