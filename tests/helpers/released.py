"""released.py COMMIT: writes tests/released/COMMIT.tar.xz with the asr_runtime that is installed.

The archive holds what users store: a JSON transcript, and a bundle of each family for each target
with the scores that it gave. The bundles' numbers are a seeded pattern, so that they compress.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

VARIANTS = {"cpu": "int8", "portable": "float32", "cuda": "float16", "static": "mixed"}
TOKENS = [5, 80, 200, 17]


def write_checkpoints(folder):
    from helpers import random_models

    shape = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1}
    random_models.whisper(folder / "whisper", **shape)
    random_models.moonshine(folder / "moonshine", hidden_size=32)
    random = np.random.default_rng(0)
    for file in folder.glob("*/model.safetensors"):
        tensors = load_file(file)
        for name, tensor in tensors.items():
            pattern = np.resize(random.normal(0, 0.1, 37), tensor.shape) + ("norm.weight" in name)
            tensors[name] = pattern.astype(np.float32)
        save_file(tensors, file)
        yield file.parent


def write(folder, scratch):
    from asr_runtime import Recognizer
    from asr_runtime.models.loading.builds import build_bundle
    from asr_runtime.models.loading.choice import ModelChoice
    from helpers.audio import SAMPLE, read

    (folder / "transcript.json").write_text(
        Recognizer().transcribe(SAMPLE, word_timestamps=True).to("json"), "utf-8"
    )
    scores = {}
    for checkpoint in write_checkpoints(scratch):
        for target, precision in VARIANTS.items():
            (bundle := folder / f"{checkpoint.name}-{target}").mkdir()
            build_bundle(checkpoint, bundle, target, precision)
            _, logits = ModelChoice(bundle).load().logits(read(SAMPLE), TOKENS)
            scores[bundle.name] = logits[:, :40].astype(float).round(4).tolist()
    (folder / "scores.json").write_text(json.dumps(scores))


if __name__ == "__main__":
    sys.path[0] = str(tests := Path(__file__).resolve().parents[1])
    with tempfile.TemporaryDirectory() as stored, tempfile.TemporaryDirectory() as scratch:
        write(Path(stored), Path(scratch))
        with tarfile.open(tests / "released" / f"{sys.argv[1]}.tar.xz", "w:xz") as archive:
            archive.add(stored, ".")
