"""How far folding and int8 move a model's probabilities from float32 with the exact window.

Word error rates move by chance more than these move them, so this is the measure to tune by.
"""

import argparse

import numpy as np

from asr_runtime.cli.tables import table
from asr_runtime.decoding.rules import log_sum_exp
from asr_runtime.export.verify import make_reference
from asr_runtime.families.base import Window
from asr_runtime.model import Model, ModelChoice
from asr_runtime.tensors import Floats
from benchmarks import corpus

VARIANTS = {"folded": ("float32", False), "int8": ("int8", True), "both": ("int8", False)}


def log_probabilities(logits: Floats, model: Model) -> Floats:
    allowed = np.delete(logits, model.family.suppressed, axis=1)
    return np.array([row - log_sum_exp(row) for row in allowed])


def logits_after(model: Model, window: Window, tokens: list[int], scored: int) -> Floats:
    with model.engine.start(window, 1) as decoder:
        return decoder.advance([tokens], scored=scored).logits.copy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="whisper-base")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    flags = parser.parse_args()
    source = corpus.model_source(flags.model)
    models = {name: ModelChoice.parse(source, name).load() for name in ("float32", "int8")}
    clips = [clip for name in ("clean", "other") for clip in corpus.utterances(name)]
    clips = [clip for clip in clips[:: flags.every] if clip.seconds <= 30]

    frames: dict[str, list[int]] = {name: [] for name in VARIANTS}
    divergences: dict[str, list[float]] = {name: [] for name in VARIANTS}
    changes: dict[str, list[bool]] = {name: [] for name in VARIANTS}
    for clip in clips:
        tokens, logits = make_reference(models["float32"], clip.samples)
        expected = log_probabilities(logits, models["float32"])
        for name, (precision, exact) in VARIANTS.items():
            model = models[precision]
            window = model.family.window(clip.samples, exact=exact)
            found = log_probabilities(logits_after(model, window, tokens, len(logits)), model)
            frames[name].append(len(window.frame_bias))
            divergences[name] += (np.exp(expected) * (expected - found)).sum(axis=1).tolist()
            changes[name] += (found.argmax(axis=1) != expected.argmax(axis=1)).tolist()

    rows = [
        (
            name,
            f"{np.mean(frames[name]):.0f}",
            f"{np.mean(divergences[name]):.4f}",
            f"{sum(changes[name])} of {len(changes[name])}",
        )
        for name in VARIANTS
    ]
    print(f"{flags.model}, {len(clips)} clips")
    print(table([("", "FRAMES", "DIVERGENCE", "OTHER BEST TOKENS"), *rows]))


if __name__ == "__main__":
    main()
