"""What every kind of input is once it has been opened, and the limits on what it may claim."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple, TypeAlias

from asr_runtime.errors import AudioError
from asr_runtime.options.checks import HIGHEST_RATE, LOWEST_RATE
from asr_runtime.support.tensors import Floats

MOST_CHANNELS = 64
BLOCK_SECONDS = 2.0  # Long enough to spread the cost of each call, short enough to react quickly.
TRUNCATED = "the file is cut short; only its first {:.1f} s could be read"

Warn: TypeAlias = Callable[[str], None]


class Block(NamedTuple):
    samples: Floats  # [time, channels], with full scale at ±1
    rate: float
    layout: tuple[str, ...] = ()  # FFmpeg's names of the channels, where there are more than two.

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


class Track(NamedTuple):
    number: int  # From 1.
    name: str
    may_be_part: bool  # Whether its tags allow that it belongs with the one that is being read.


class Source(NamedTuple):
    blocks: Iterator[Block]
    seconds: float | None  # As its header claims; None where only reading to the end can tell.
    is_guess: bool = False  # From the bit rate, which can be far out.
    tracks: int = 1  # How many the file has.
    channels: int = 1  # Of this track, where the file has several.
    number: int = 1  # Of this track.
    listed: tuple[Track, ...] = ()  # All of them, unless one was asked for.
    digest: str | None = None  # Of the file, where it can seek.


class Reading(NamedTuple):
    """What every decoder is given beside the file."""

    resources: ExitStack
    warn: Warn
    start: float = 0.0  # The second at which the blocks begin.
    track: int | None = None  # From 1. None is the default one.
    end: float = math.inf  # Nothing past this is warned of.
    is_one_of_all: bool = False  # If so, a track that cannot be decoded is only warned of.


def check_track(number: int, count: int) -> None:
    if number > count:
        raise AudioError(f"there is no sound track {number}; it has only {count}")


def check_format(rate: float, channels: int) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise AudioError(
            f"a sample rate of {rate:,} Hz is outside the supported "
            f"{LOWEST_RATE:,} to {HIGHEST_RATE:,} Hz"
        )
    if not 1 <= channels <= MOST_CHANNELS:
        raise AudioError(f"{channels} channels are outside the supported 1 to {MOST_CHANNELS}")
