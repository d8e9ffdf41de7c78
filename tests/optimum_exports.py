"""Makes the Optimum exports that the tests run: optimum_exports.py FOLDER MOONSHINE_CHECKPOINT

For each family there is a `split` and a `merged` folder. The split one also has quantised and
float16 graphs, named as onnx-community names them.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.float16 import convert_float_to_float16

# Optimum needs transformers 4, so these go in a folder that only it sees.
PACKAGES = ["optimum==2.1.0", "optimum-onnx==0.1.0", "transformers==4.57.6"]
THEIR_NEEDS = ["huggingface_hub==0.36.*", "tokenizers==0.22.*"]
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
        if "whisper" in folder.name:
            onnx.save(convert_float_to_float16(onnx.load(path)), folder / f"{name}_fp16.onnx")


def main(root, moonshine):
    packages = root / "packages"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--no-deps"]
    subprocess.run([*pip, "--target", packages, *PACKAGES, *THEIR_NEEDS], check=True)
    for name, source in {"whisper-tiny": "openai/whisper-tiny", "moonshine": moonshine}.items():
        split, merged = root / f"{name}-split", root / f"{name}-merged"
        export(source, split, packages)
        shutil.rmtree(merged, ignore_errors=True)
        (merged / "onnx").mkdir(parents=True)
        shutil.move(split / "decoder_model_merged.onnx", merged / "onnx")
        shutil.copy(split / "encoder_model.onnx", merged / "onnx")
        for settings in split.glob("*.json"):
            shutil.copy(settings, merged)
        add_variants(split)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
