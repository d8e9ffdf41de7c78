"""A model's attention sinks, which folding must keep. They are found once, when it is built."""

import json
from pathlib import Path

import numpy as np

from asr_runtime.engine.adapters import ENGINES
from asr_runtime.engine.devices import Placement
from asr_runtime.engine.threads import default_threads
from asr_runtime.errors import DamagedFile
from asr_runtime.families.base import Family
from asr_runtime.store.checkpoint import read_json
from asr_runtime.tensors import Floats

SINKS = "attention_sinks.json"
PROMINENCE = 4  # A sink draws this many times the attention of the median frame.
EDGE_FRAMES = 2  # A window's ends draw attention in any model, and are always kept.
# Between them, the sinks of whisper-tiny draw a third, and those of base and small over two thirds.
LEAST_SHARE = 0.2


def write_sinks(folder: Path, family: Family, target: str) -> None:
    """For the bundle's graphs in `folder`. Nothing is written where sinks are of no use."""
    if not (family.folds_around_sinks and ENGINES[target].folds):
        return
    engine = ENGINES[target](folder, family, Placement(default_threads()))
    with engine.start(family.window(np.zeros(1, np.float32), exact=True), 1) as decoder:
        attention = decoder.advance([[family.start_token]]).alignment
    if attention is not None and (sinks := find_sinks(attention[0])):
        (folder / SINKS).write_text(json.dumps(sinks) + "\n", "utf-8")


def find_sinks(attention: Floats) -> dict[int, float]:
    """Each sink's frame and share of the attention that a decoder pays to a silent window."""
    inner = attention[EDGE_FRAMES:-EDGE_FRAMES]
    frames = np.flatnonzero(inner > PROMINENCE * np.median(inner))
    if inner[frames].sum() < LEAST_SHARE * inner.sum():
        return {}
    return {int(frame) + EDGE_FRAMES: float(f"{inner[frame]:.3g}") for frame in frames}


def read_sinks(folder: Path) -> dict[int, float]:
    stored = read_json(folder / SINKS) if (folder / SINKS).exists() else {}
    if not all(f.isdecimal() and isinstance(s, float) and 0 < s <= 1 for f, s in stored.items()):
        raise DamagedFile.at(folder / SINKS, "it must give frames and their shares of attention")
    return {int(frame): share for frame, share in stored.items()}
