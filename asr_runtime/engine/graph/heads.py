"""The shape of attention. It is apart from the layers, so that it does not import onnx."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr_runtime.support.tensors import Floats


class SlidingWindow(NamedTuple):
    """The frames that one attends to, beside itself."""

    behind: int
    ahead: int


@dataclass(frozen=True, kw_only=True)
class Heads:
    """The shape of one stack's attention layers."""

    count: int
    size: int
    output_name: str  # What checkpoints call the output projection.
    rotary_size: int = 0  # How many channels of each head turn with the position.
    rotary_base: float = 10_000.0

    @property
    def scale(self) -> float:
        return float(self.size**-0.5)

    def frequencies(self, size: int) -> Floats:
        """Radians per position for each pair among `size` channels; 0 where they do not turn."""
        turning = self.rotary_base ** -(np.arange(0, self.rotary_size, 2) / self.rotary_size)
        return np.pad(turning, (0, size // 2 - len(turning))).astype(np.float32)
