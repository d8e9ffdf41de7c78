"""How far folding and int8 move a model's probabilities from float32 with the exact window.

Word error rates move by chance more than these move them, so this is the measure to tune by.
"""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np

from asr_runtime.apps.cli.tables import table
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.seam import DecodeRequest
from asr_runtime.support.tensors import Floats, divergences
from benchmarks.data import corpus

VARIANTS = {"folded": ("float32", False), "int8": ("int8", True), "both": ("int8", False)}


def score(
    model: Any, clip: corpus.Utterance, tokens: Sequence[int] | None, *, exact: bool
) -> tuple[Sequence[int], Floats, int]:
    """A text, the logits along it of all tokens that may be written, and the encoder's frames."""
    language = clip.language if model.info.detects_language else None
    with model.encode(clip.samples, exact=exact) as span:
        if tokens is None:
            tokens = span.search(DecodeRequest(language=language)).tokens
            span.decoder.rewind(0)
        given = [*model.family.opening(language, "transcribe"), *tokens]
        logits = span.decoder.advance([given], scored=len(tokens) + 1).logits
        return tokens, np.delete(logits, model.family.suppressed, axis=1), span.window.frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="whisper-base")
    parser.add_argument("--sets", nargs="+", default=["clean", "other"])
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    flags = parser.parse_args()
    source = corpus.model_source(flags.model)
    precisions = {"float32", *(VARIANTS[name][0] for name in flags.variants)}
    models = {name: ModelChoice(source, name).load() for name in precisions}
    clips = [clip for name in flags.sets for clip in corpus.utterances(name)]
    clips = [clip for clip in clips[:: flags.every] if clip.seconds <= 30]
    references = [score(models["float32"], clip, None, exact=True) for clip in clips]

    rows = [("", "FRAMES", "DIVERGENCE", "OTHER BEST TOKENS")]
    for name in flags.variants:
        precision, exact = VARIANTS[name]
        frames, distances, changes = [], [], []
        for clip, (tokens, expected, _) in zip(clips, references, strict=True):
            _, found, count = score(models[precision], clip, tokens, exact=exact)
            frames.append(count)
            distances += divergences(expected, found).tolist()
            changes += (found.argmax(axis=1) != expected.argmax(axis=1)).tolist()
        means = f"{np.mean(frames):.0f}", f"{np.mean(distances):.4f}"
        rows.append((name, *means, f"{sum(changes)} of {len(changes)}"))
    print(f"{flags.model}, {len(clips)} clips")
    print(table(rows))


if __name__ == "__main__":
    main()
