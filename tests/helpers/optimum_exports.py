"""Optimum's exports, made by its own exporter the first time that they are asked for.

For each model there is a `split` and a `merged` folder. The split one also has quantised and
float16 graphs, named as onnx-community names them.
"""

import os
import shutil
import subprocess
import sys

import onnx
from filelock import FileLock
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.float16 import convert_float_to_float16

from helpers.needs import ROOT

# Optimum needs transformers 4, so these go in a folder that only it sees.
PACKAGES = ["optimum==2.1.0", "optimum-onnx==0.1.0", "transformers==4.57.6"]
THEIR_NEEDS = ["huggingface_hub==0.36.*", "tokenizers==0.22.*"]
HOME = ROOT / "build" / "optimum"
SPLIT = ("encoder_model", "decoder_model", "decoder_with_past_model")


def export(source, folder, packages):
    command = [sys.executable, "-m", "optimum.commands.optimum_cli", "export", "onnx"]
    task = ["--task", "automatic-speech-recognition-with-past"]
    environment = {**os.environ, "PYTHONPATH": str(packages)}
    subprocess.run([*command, "--model", source, *task, folder], env=environment, check=True)


def add_variants(folder):
    for name in SPLIT:
        path = folder / f"{name}.onnx"
        # Whisper's outliers in these layers do not survive one scale for a whole tensor.
        graph = onnx.load(path, load_external_data=False).graph
        kept = [node.name for node in graph.node if "fc2" in node.name]
        quantize_dynamic(
            path,
            folder / f"{name}_quantized.onnx",
            op_types_to_quantize=["MatMul"],
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,
            nodes_to_exclude=kept,
        )
        if "whisper" in str(folder):
            onnx.save(convert_float_to_float16(onnx.load(path)), folder / f"{name}_fp16.onnx")


def folder(name, source, kind):
    HOME.mkdir(parents=True, exist_ok=True)
    with FileLock(HOME / "lock"):
        if not (HOME / name).exists():
            shutil.rmtree(staging := HOME / f"{name}.partial", ignore_errors=True)
            _export_both(source, staging / "split", staging / "merged")
            staging.rename(HOME / name)
    return HOME / name / kind


def _export_both(source, split, merged):
    packages = HOME / "packages"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--no-deps"]
    subprocess.run([*pip, "--target", packages, *PACKAGES, *THEIR_NEEDS], check=True)
    export(source, split, packages)
    (merged / "onnx").mkdir(parents=True)
    shutil.move(split / "decoder_model_merged.onnx", merged / "onnx")
    shutil.copy(split / "encoder_model.onnx", merged / "onnx")
    for settings in split.glob("*.json"):
        shutil.copy(settings, merged)
    add_variants(split)
