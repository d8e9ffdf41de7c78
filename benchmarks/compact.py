"""Parakeet's errors in int8 when it is built from a GGUF file, and from its checkpoint."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from asr_runtime import Recognizer
from asr_runtime.apps.evaluation.scoring import score
from asr_runtime.models.families import open_family
from asr_runtime.models.loading.builds import build_bundle
from asr_runtime.store.bundle import read_manifest, write_manifest
from asr_runtime.store.catalogue import CATALOGUE, PARAKEET, PINS
from asr_runtime.store.names import resolve
from asr_runtime.store.nemo_gguf import GgufWeights
from asr_runtime.store.pruning import pruned
from asr_runtime.support.tensors import Array
from benchmarks import corpus

SETS = ("other", "conversations", "commonvoice")
RESAMPLES = 10_000


def errors(bundle: Path) -> dict[str, Array]:
    """For each set, the errors and the words of each clip in one of Parakeet's languages."""
    found = {}
    with Recognizer(bundle) as recognizer:
        for name in SETS:
            clips = [
                c for c in corpus.utterances(name) if c.language in CATALOGUE[PARAKEET].languages
            ]
            pairs = zip(clips, recognizer.transcribe_many(c.samples for c in clips), strict=True)
            found[name] = np.array([score(c.text, r.text, c.language).words for c, r in pairs])
    return found


def rebuild(bundle: Path, file: Path) -> None:
    manifest, compact = read_manifest(bundle), PINS[PARAKEET].compact
    assert compact
    weights = pruned(GgufWeights(file, compact.fingerprint))
    open_family(bundle, PARAKEET, ()).write_graphs(weights, bundle, "cpu", "int8")
    write_manifest(bundle, manifest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="NVIDIA's, or one that its converter has written")
    file = parser.parse_args().file
    with tempfile.TemporaryDirectory() as folder:
        build_bundle(resolve(PARAKEET), bundle := Path(folder), "cpu", "int8")
        whole = errors(bundle)
        rebuild(bundle, file)
        compact = errors(bundle)
    for name in SETS:
        (before, words), after = whole[name].T, compact[name][:, 0]
        picks = np.random.default_rng(0).integers(len(words), size=(RESAMPLES, len(words)))
        changes = 100 * (after - before)[picks].sum(axis=1) / words[picks].sum(axis=1)
        low, high = np.percentile(changes, [2.5, 97.5])
        print(
            f"{name}, {words.sum()} words: WER {before.sum() / words.sum():.2%} from the "
            f"checkpoint and {after.sum() / words.sum():.2%} from the file; "
            f"the change lies within {low:+.2f} to {high:+.2f} points"
        )


if __name__ == "__main__":
    main()
