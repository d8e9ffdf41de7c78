"""How far int8 moves an encoder's frames from float32, with our kernels and with onnxruntime's."""

import argparse

import numpy as np

from asr_runtime.apps.cli.tables import table
from asr_runtime.models.loading.builds import cached_bundle
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.transducer.model import TransducerModel
from asr_runtime.store.names import resolve
from asr_runtime.support.tensors import Floats
from benchmarks import corpus


def frames(name: str, target: str, precision: str, clips: list[corpus.Utterance]) -> list[Floats]:
    model = ModelChoice(cached_bundle(resolve(name), target, precision).folder).load()
    assert isinstance(model, TransducerModel), "only a transducer is measured"
    return [model.engine.encode(model.family.features(clip.samples)) for clip in clips]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["clean", "other"], metavar="SET")
    parser.add_argument("--model", default="parakeet")
    parser.add_argument("--clips", type=int, default=20, help="of each set")
    flags = parser.parse_args()
    rows = [("SET", "TARGET", "MEAN ERROR", "MEDIAN", "WORST")]
    for name in flags.sets:
        whole = corpus.utterances(name)
        clips = whole[:: max(len(whole) // flags.clips, 1)][: flags.clips]
        exact = frames(flags.model, "cpu", "float32", clips)
        for target in ("kernels", "cpu"):
            pairs = zip(frames(flags.model, target, "int8", clips), exact, strict=True)
            errors = [
                np.linalg.norm(found - right) / np.linalg.norm(right) for found, right in pairs
            ]
            rows.append((name, target, *(f"{f(errors):.1%}" for f in (np.mean, np.median, max))))
    print(table(rows))
    print(corpus.machine())


if __name__ == "__main__":
    main()
