"""Compares a bundle's scores with those of the float32 graphs, token by token."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr_runtime.decoding.rules import log_sum_exp
from asr_runtime.decoding.search import search
from asr_runtime.model import Model
from asr_runtime.options import Options
from asr_runtime.pipeline.plan import Plan
from asr_runtime.tensors import SAMPLE_RATE, Floats

# The relative and absolute difference that any logit may have.
TOLERANCES = {"float32": (0.001, 0.01), "mixed": (0.01, 0.1), "float16": (0.02, 0.3)}
# int8 shifts all logits and is rough on unlikely tokens, so it is judged by the probabilities.
MOST_INT8_DIVERGENCE = 0.1


class Reference(NamedTuple):
    tokens: list[int]  # The opening, and then the greedy text.
    logits: Floats  # From the opening's last token on.


class Verdict(NamedTuple):
    passed: bool
    report: str


def make_reference(model: Model, samples: Floats) -> Reference:
    family = model.family
    opening = family.opening(None, "transcribe")
    rules = Plan(model, Options()).rules(len(samples) / SAMPLE_RATE)
    with model.engine.start(family.window(samples, exact=True), 1) as decoder:
        text = search(decoder, opening, rules, 1, lambda: None).tokens
    tokens = [*opening, *text]
    return Reference(tokens, _logits(model, samples, tokens, len(text) + 1))


def compare(model: Model, samples: Floats, reference: Reference, precision: str) -> Verdict:
    tokens, expected = reference
    found = _logits(model, samples, tokens, len(expected))
    if not np.isfinite(found).all():
        return Verdict(False, "its logits are not all finite")
    ours, theirs = (np.array([r - log_sum_exp(r) for r in rows]) for rows in (found, expected))
    divergence = max(float((np.exp(theirs) * (theirs - ours)).sum(axis=1).mean()), 0.0)
    same = int((found.argmax(axis=1) == expected.argmax(axis=1)).sum())
    report = f"the same best token at {same} of {len(found)} positions, divergence {divergence:.1e}"
    if precision == "int8":
        return Verdict(
            divergence <= MOST_INT8_DIVERGENCE, f"{report} ({MOST_INT8_DIVERGENCE} allowed)"
        )
    relative, absolute = TOLERANCES[precision]
    error = f"largest logit error {np.abs(found - expected).max():.2g}"
    passed = bool(np.allclose(found, expected, relative, absolute))
    return Verdict(passed, f"{report}, {error} (rtol {relative} and atol {absolute} allowed)")


def _logits(model: Model, samples: Floats, tokens: Sequence[int], scored: int) -> Floats:
    """Half in one call and half in steps, so that every graph and the cache take part."""
    half = max(len(tokens) // 2, 1)
    with model.engine.start(model.family.window(samples, exact=True), 1) as decoder:
        rows = [decoder.advance([tokens[:half]], scored=half).logits.copy()]
        rows += [decoder.advance([[token]]).logits.copy() for token in tokens[half:]]
    return np.concatenate(rows)[-scored:]
