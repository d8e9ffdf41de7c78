"""A token sequence under consideration."""

import math
from typing import NamedTuple

from asr_runtime.models.hotwords import Node
from asr_runtime.support.tensors import Floats


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...] = ()  # Without the end token.
    # One entry for each choice made, so also for the end token.
    logprobs: tuple[float, ...] = ()
    alignment: tuple[Floats, ...] = ()  # Attention over the frames, where the graphs give it.
    runners_up: tuple[tuple[int, float], ...] = ()  # The next best token, and its log-probability.
    total: float = 0.0  # What the search ranks by: log-probabilities and hotword bonuses.
    match: Node | None = None  # How far it is into a hotword.
    on_loan: float = 0.0  # The bonus that is taken back if that match breaks off.
    ended: bool = False  # False where the search had to stop it.

    @property
    def mean(self) -> float:
        """Normalised by length, or short sequences would always win."""
        return self.total / max(len(self.logprobs), 1)

    @property
    def confidence(self) -> float:
        return math.exp(sum(self.logprobs) / max(len(self.logprobs), 1))
