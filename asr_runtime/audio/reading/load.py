"""Reads a whole input into memory, as the models take it."""

import logging
from pathlib import Path

import numpy as np

from asr_runtime.audio.conditioner import Conditioner
from asr_runtime.audio.reading.inputs import Audio, open_audio
from asr_runtime.options import Options
from asr_runtime.options.selection import Track
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

SAMPLE = Path(__file__).parents[2] / "assets" / "sample.flac"  # Speech to check models on.
SAMPLE_TEXT = "The quick brown fox jumps over the lazy dog."

log = logging.getLogger("asr_runtime")


def load_audio(
    source: Audio, start: float | None = None, end: float | None = None, track: Track = None
) -> Floats:
    """A path, a binary file or a file's bytes as float32 mono samples at 16 kHz.

    `start` and `end` are in seconds. `track` counts from 1, and "all" mixes the tracks.
    Warnings, such as of damage, are logged.
    """
    selection = Options().updated(start=start, end=end, track=track).selection
    conditioner = Conditioner()
    warnings: dict[str, None] = {}
    with open_audio(source, SAMPLE_RATE, warnings.setdefault, selection) as opened:
        parts = [conditioner.feed(block) for block in opened.blocks]
    for warning in warnings:
        log.warning(warning)
    return np.concatenate([*parts, conditioner.finish()])
