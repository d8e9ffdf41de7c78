"""What the processes of a recording tell their parents."""

from dataclasses import dataclass
from typing import TypeAlias

from asr_runtime.audio.source import Block
from asr_runtime.errors import AsrError
from asr_runtime.support.tensors import Floats


@dataclass(frozen=True)
class Opened:
    name: str  # Of the device, or of all of them.


@dataclass(frozen=True)
class Arrived:
    block: Block
    at: float  # By `perf_counter`, which all processes share.


@dataclass(frozen=True)
class Recorded:
    samples: Floats  # [time, sides] at 16 kHz.


@dataclass(frozen=True)
class Logged:
    level: int
    text: str


@dataclass(frozen=True)
class Exited:
    """The last message."""

    error: AsrError | None


Message: TypeAlias = Opened | Arrived | Recorded | Logged | Exited
