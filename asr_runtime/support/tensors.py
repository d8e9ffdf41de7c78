"""The array types that pass between the stages, and arithmetic on scores."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from asr_runtime.errors import ModelError

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

# Every stage after reading works on mono samples at this rate, in Hz.
SAMPLE_RATE = 16_000
# Added to an attention score to hide its key. Finite, so that it also fits float16.
MASKED = -1e4
NEGLIGIBLE = 16.0  # In logits below the best.


def log_sum_exp(logits: Floats) -> float:
    check_finite(peak := float(logits.max()))
    # Tokens far below the best add nothing, and they are nearly all of the vocabulary.
    likely = logits.compress(logits >= peak - NEGLIGIBLE)  # Twice as fast as indexing.
    return peak + math.log(np.exp(likely - np.float32(peak)).sum())


def divergences(expected: Floats, found: Floats) -> Floats:
    """The Kullback-Leibler divergence at each position, from two sets of logits."""
    ours, theirs = (np.array([r - log_sum_exp(r) for r in rows]) for rows in (found, expected))
    by_position: Floats = (np.exp(theirs) * (theirs - ours)).sum(axis=1)
    return by_position


def check_finite(score: float) -> None:
    if not math.isfinite(score):
        raise ModelError(
            "the model's scores are not finite numbers; its weights may be damaged, "
            "or float16 may have overflowed, which precision 'mixed' avoids"
        )


def take_best(scores: Floats, count: int) -> dict[int, float]:
    """For so few, repeated argmax is far faster than a partition."""
    best = {}
    for _ in range(min(count, len(scores))):
        index = int(scores.argmax())
        if scores[index] > -np.inf:
            best[index] = float(scores[index])
            scores[index] = -np.inf
    return best
