"""What every kind of input is once it has been opened."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from asr_runtime.tensors import Floats

BLOCK_SECONDS = 2.0  # Long enough to spread the cost of each call, short enough to react quickly.
DAMAGED = "parts of the file are damaged or missing and were skipped"
TRUNCATED = "the file is cut short; only its first {:.1f} s could be read"

Warn: TypeAlias = Callable[[str], None]


class Block(NamedTuple):
    samples: Floats  # [time, channels], with full scale at ±1
    rate: float


class Source(NamedTuple):
    blocks: Iterator[Block]
    seconds: float | None  # As its header claims; None where only reading to the end can tell.
    is_guess: bool = False  # From the bit rate, which can be far out.
