"""How far folding and int8 move a model's probabilities from float32 with the exact window.

Word error rates move by chance more than these move them, so this is the measure to tune by.
"""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np

from asr_runtime.cli.tables import table
from asr_runtime.loading.choice import ModelChoice
from asr_runtime.loading.export import divergences
from asr_runtime.tensors import Floats
from benchmarks import corpus

VARIANTS = {"folded": ("float32", False), "int8": ("int8", True), "both": ("int8", False)}


def score(model: Any, samples: Floats, tokens: Sequence[int], *, exact: bool) -> tuple[Floats, int]:
    """The logits of all tokens that may be written, along a text, and the encoder's frames."""
    with model.encode(samples, exact=exact) as span:
        given = [*model.family.opening(None, "transcribe"), *tokens]
        logits = span.decoder.advance([given], scored=len(tokens) + 1).logits
        return np.delete(logits, model.family.suppressed, axis=1), span.window.frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="whisper-base")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    flags = parser.parse_args()
    source = corpus.model_source(flags.model)
    models = {name: ModelChoice(source, name).load() for name in ("float32", "int8")}
    clips = [clip for name in ("clean", "other") for clip in corpus.utterances(name)]
    clips = [clip for clip in clips[:: flags.every] if clip.seconds <= 30]

    frames: dict[str, list[int]] = {name: [] for name in VARIANTS}
    distances: dict[str, list[float]] = {name: [] for name in VARIANTS}
    changes: dict[str, list[bool]] = {name: [] for name in VARIANTS}
    for clip in clips:
        tokens, logits = models["float32"].logits(clip.samples)
        expected = np.delete(logits, models["float32"].family.suppressed, axis=1)
        for name, (precision, exact) in VARIANTS.items():
            found, count = score(models[precision], clip.samples, tokens, exact=exact)
            frames[name].append(count)
            distances[name] += divergences(expected, found).tolist()
            changes[name] += (found.argmax(axis=1) != expected.argmax(axis=1)).tolist()

    rows = [
        (
            name,
            f"{np.mean(frames[name]):.0f}",
            f"{np.mean(distances[name]):.4f}",
            f"{sum(changes[name])} of {len(changes[name])}",
        )
        for name in VARIANTS
    ]
    print(f"{flags.model}, {len(clips)} clips")
    print(table([("", "FRAMES", "DIVERGENCE", "OTHER BEST TOKENS"), *rows]))


if __name__ == "__main__":
    main()
