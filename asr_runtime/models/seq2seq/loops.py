"""Notices a decoder that has begun to repeat itself."""

import numpy as np

from asr_runtime.models.seq2seq.hypothesis import Hypothesis

LONGEST_PERIOD = 60  # Tokens.
FEWEST_REPEATS = 3
SHORTEST_LOOP = 20  # Tokens in all; "no, no, no, no, no" is shorter.
# Real repeats move on through the audio by at least this many frames for each token.
# These are the encoder's frames, so a folded pause counts for half.
LEAST_PROGRESS = 2.5


def loop_period(hypothesis: Hypothesis) -> int:
    """The length of the phrase that the hypothesis is stuck on, or 0."""
    tokens = hypothesis.tokens
    for period in range(1, min(len(tokens) // FEWEST_REPEATS, LONGEST_PERIOD) + 1):
        if tokens[-1] != tokens[-1 - period]:
            continue
        length = max(period * FEWEST_REPEATS, SHORTEST_LOOP)
        if len(tokens) >= length and tokens[period - length :] == tokens[-length:-period]:
            return 0 if _moves_on(hypothesis, length // FEWEST_REPEATS) else period
    return 0


def without_loop(hypothesis: Hypothesis) -> Hypothesis:
    """Up to the end of the repeated phrase's first occurrence."""
    tokens, period = hypothesis.tokens, loop_period(hypothesis)
    if not period:
        return hypothesis
    keep = len(tokens)
    while keep > period and tokens[keep - 1] == tokens[keep - 1 - period]:
        keep -= 1
    return hypothesis._replace(
        tokens=tokens[:keep],
        logprobs=hypothesis.logprobs[: keep + 1],
        alignment=hypothesis.alignment[: keep + 1],
    )


def _moves_on(hypothesis: Hypothesis, count: int) -> bool:
    """Whether the last `count` tokens attend to later audio than as many before them."""
    if not hypothesis.alignment:
        return False
    peaks = [row.argmax() for row in hypothesis.alignment[-2 * count :]]
    return bool(np.median(peaks[count:]) - np.median(peaks[:count]) >= LEAST_PROGRESS * count)
