"""Finds the feed-forward units of an encoder that never fire, and writes their table.

It listens to every kind of test audio, and to espeak-ng in the languages that those lack. Run it
as `python run.py benchmark fitting.pruning MODEL`, with espeak-ng installed.
"""

import argparse
import io
import random
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import wordfreq

from asr_runtime import load_audio
from asr_runtime.engine.graph.conformer import ConformerLayers
from asr_runtime.engine.graph.layers import Layers
from asr_runtime.engine.graph.writer import Value
from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.limits import default_threads
from asr_runtime.engine.sessions.session import Session
from asr_runtime.models.families import open_family
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.loading.origins import Parts
from asr_runtime.store import pruning
from asr_runtime.store.weights import Weights
from asr_runtime.support.tensors import SAMPLE_RATE, Array, Floats
from benchmarks.data import corpus

# A unit is dead if it never adds this share of the size of its layer's usual output. At ten times
# this, turbo loses only 2% more of its units, but their faint sum is missed and it makes errors.
LEAST_SHARE = 0.001
MULTIPLE = 64  # Of the units kept, as the kernels take them.
FIRST_LAYERS = {"fc2": "fc1", "linear2": "linear1"}  # By the second's name.
SECONDS = 29
# Every Nth file of each folder.
STRIDES = {"commonvoice": 8, "multilingual": 4, "learners": 12, "other": 12, "replies": 6}
STRIDES |= {"conversations": 4, "nonspeech": 2}
SYNTHESISED = "bg cs da el fi hu lt lv ro sk sl sv uk bn ca fa he id is ko mk ms nb ta ur"
SYNTHESISED_WORDS = 8


def synthesised(language: str, seed: int) -> Floats:
    chance = random.Random(f"{language} {seed}")
    words = chance.sample(wordfreq.top_n_list(language, 3000), SYNTHESISED_WORDS)
    voice = f"{language}+{chance.choice(['m1', 'm3', 'f2', 'f4'])}"
    wav = subprocess.check_output(["espeak-ng", "-v", voice, "--stdout", " ".join(words)])
    return corpus.read(io.BytesIO(wav))


def recordings(half: int) -> Iterator[Floats]:
    """The two halves share no file. Clips are joined, apart from the replies and one silence."""
    yield np.zeros(SAMPLE_RATE, np.float32)
    yield from _joined(synthesised(language, half) for language in SYNTHESISED.split())
    for name, stride in STRIDES.items():
        files = sorted((corpus.speech_folder() / name).iterdir())
        audio = [path for path in files if path.suffix not in (".tsv", ".rttm")]
        clips = (load_audio(p)[: SECONDS * SAMPLE_RATE] for p in audio[half::stride])
        yield from clips if name == "replies" else _joined(clips)


def _joined(clips: Iterable[Floats]) -> Iterator[Floats]:
    held = np.zeros(0, np.float32)
    for clip in clips:
        if len(held) + len(clip) > SECONDS * SAMPLE_RATE:
            yield held
            held = held[:0]
        held = np.concatenate([held, clip])
    yield held


def write_watched(loader: Any, weights: Weights, folder: Path) -> None:
    """The encoder also gives each unit's largest contribution, and each frame's whole output."""

    def watched(owner: type, method: str) -> Any:
        original = getattr(owner, method)

        def linear(nn: Layers, x: Value, name: str, *scale: float, **keywords: bool) -> Value:
            result: Value = original(nn, x, name, *scale, **keywords)
            if name.startswith("encoder") and name.rpartition(".")[2] in FIRST_LAYERS:
                op, sizes = nn.graph.op, np.linalg.norm(nn.affine(name).weight, axis=0)
                peaks = op("ReduceMax", op("Abs", x), [0, 1], keepdims=0) * (sizes * np.prod(scale))
                nn.output(f"peaks {name}", peaks, [len(sizes)])
                nn.output(f"sizes {name}", op("ReduceL2", result, [0, 2], keepdims=0), ["frames"])
            return result

        return patch.object(owner, method, linear)

    with watched(Layers, "linear"), watched(ConformerLayers, "scaled_linear"):
        loader.write_graphs(weights, folder, "cpu", "int8")


def largest_shares(family: Any, encoder: Session, half: int) -> dict[str, Array]:
    shares: dict[str, Array] = {}
    for samples in recordings(half):
        if hasattr(family, "window"):
            inputs = family.window(samples, exact=not samples.any()).inputs
        else:
            inputs = {"features": family.features(samples)[None]}
        outputs = encoder.run({name: inputs[name] for name in encoder.inputs})
        found = dict(zip(encoder.outputs, outputs, strict=True))
        for name in (name.split()[1] for name in found if name.startswith("peaks ")):
            own = found[f"peaks {name}"] / np.median(found[f"sizes {name}"])
            shares[name] = np.maximum(own, shares.get(name, 0))
    return shares


def live_units(shares: Array) -> Array:
    count = int((shares >= LEAST_SHARE).sum())
    return (-shares).argsort().argsort() < count + -count % MULTIPLE


def write_table(weights: Weights, chosen: dict[str, Array], unheard: dict[str, Array]) -> None:
    """The second half shows how far a choice holds for other audio, and then has its own say."""
    strays = np.concatenate([unheard[name][~live_units(chosen[name])] for name in chosen])
    print(
        f"Of {len(strays):,} units that were dead in one half, {(strays >= LEAST_SHARE).sum():,} "
        f"fired in the other, with a share of at most {strays.max(initial=0):.3f}"
    )
    table: dict[str, Any] = {}
    for name in chosen:
        block, _, second = name.rpartition(".")
        shares = np.maximum(chosen[name], unheard[name])
        table[f"{block}.{FIRST_LAYERS[second]} {name}"] = live_units(shares)
    np.savez_compressed(path := pruning.table_of(weights), **table)
    print(f"{1 - np.mean([*table.values()]):.1%} of the units are left out by {path.name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    choice = ModelChoice(parser.parse_args().model)
    parts = Parts(choice.source, None, afresh=False)
    with tempfile.TemporaryDirectory() as name:
        parts.write_settings(folder := Path(name))
        loader: Any = open_family(folder, choice.name, ())
        write_watched(loader, weights := parts.weights(), folder)
        encoder = Session(folder / "encoder.onnx", Placement(default_threads()))
        chosen, unheard = (largest_shares(loader.family, encoder, half) for half in (0, 1))
    write_table(weights, chosen, unheard)


if __name__ == "__main__":
    main()
