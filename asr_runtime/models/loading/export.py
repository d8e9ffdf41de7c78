"""Builds a bundle for the user to keep, and checks its scores against float32 graphs."""

import tempfile
from pathlib import Path

import numpy as np

from asr_runtime.audio.reading.inputs import open_audio
from asr_runtime.audio.reading.load import SAMPLE
from asr_runtime.audio.source import Warn
from asr_runtime.audio.speech.detector import VoiceDetector
from asr_runtime.audio.speech.level import levelled
from asr_runtime.audio.speech.segmenter import Segmenter
from asr_runtime.audio.speech.spans import SpanCutter
from asr_runtime.engine.sessions.providers import runs_cpu_target
from asr_runtime.errors import AudioError, ModelError
from asr_runtime.models.loading.builds import build_bundle
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.store.names import HubModel
from asr_runtime.support.tensors import SAMPLE_RATE, Floats, divergences

# The relative and absolute difference that any logit may have.
TOLERANCES = {"float32": (0.001, 0.01), "mixed": (0.01, 0.1), "float16": (0.02, 0.3)}
# int8 shifts all logits and is rough on unlikely tokens, so it is judged by the probabilities.
MOST_INT8_DIVERGENCE = 0.1
CHECKED_SECONDS = (5.0, 15.0)


def first_speech(path: Path | None, warn: Warn) -> Floats:
    path = path or SAMPLE
    segmenter = Segmenter(SpanCutter(CHECKED_SECONDS, pause=None), VoiceDetector())
    with open_audio(path, SAMPLE_RATE, warn) as source:
        spans = (span for block in source.blocks for span in segmenter.feed(block))
        first = next(spans, None) or next(iter(segmenter.finish()), None)
    if first is None:
        raise AudioError(f"no speech was found in {path}; give --audio a recording of some")
    return levelled(first)


def write_checked(
    source: HubModel | Path,
    folder: Path,
    target: str,
    precision: str,
    samples: Floats,
    lender: HubModel | Path | None = None,
) -> str:
    """Returns a report on the check."""
    if target in ("cpu", "cuda") and not runs_cpu_target():
        raise ModelError(
            f"checking the {target} target needs onnxruntime 1.30 or later; upgrade it"
        )
    build_bundle(source, folder, target, precision, lender)
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as plain:
        # From other code than the bundle's, where that can run.
        other = "cpu" if target == "portable" and runs_cpu_target() else "portable"
        build_bundle(source, Path(plain), other, "float32", lender, calibrates=False)
        tokens, expected = ModelChoice(plain).load().logits(samples)
    _, found = ModelChoice(folder).load().logits(samples, tokens)
    passed, report = compare(expected, found, precision)
    if not passed:
        raise ModelError(
            f"the {precision} graphs stray too far from float32: {report}; nothing was "
            "written. Try a wider precision, or --audio with speech in the model's language"
        )
    return report


def compare(expected: Floats, found: Floats, precision: str) -> tuple[bool, str]:
    """Whether the logits are near enough for that precision, and a report."""
    if not np.isfinite(found).all():
        return False, "its logits are not all finite"
    divergence = max(float(divergences(expected, found).mean()), 0.0)
    same = int((found.argmax(axis=1) == expected.argmax(axis=1)).sum())
    report = f"the same best token at {same} of {len(found)} positions, divergence {divergence:.1e}"
    if precision == "int8":
        return divergence <= MOST_INT8_DIVERGENCE, f"{report} ({MOST_INT8_DIVERGENCE} allowed)"
    relative, absolute = TOLERANCES[precision]
    error = f"largest logit error {np.abs(found - expected).max():.2g}"
    passed = bool(np.allclose(found, expected, relative, absolute))
    return passed, f"{report}, {error} (rtol {relative} and atol {absolute} allowed)"
