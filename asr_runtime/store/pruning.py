"""Leaves out the feed-forward units that no sound makes fire.

`benchmarks/fitting/pruning.py` finds them. They are known by the checkpoint's own values and not
by its name, since fine-tuning can wake any of them.
"""

from pathlib import Path

import numpy as np

from asr_runtime.store.weights import Weights
from asr_runtime.support.tensors import Flags, Floats

TABLES = Path(__file__).with_name("live_units")


def table_of(weights: Weights) -> Path:
    """It has a flag for each unit, under the names of the layers before and after it."""
    return TABLES / f"{weights.fingerprint()}.npz"


def pruned(weights: Weights) -> Weights:
    return _PrunedWeights(weights, table) if (table := table_of(weights)).exists() else weights


class _PrunedWeights(Weights):
    def __init__(self, whole: Weights, table: Path) -> None:
        self._whole, self._homes = whole, whole._homes
        self._kept: dict[str, tuple[Flags, int]] = {}  # With the tensor's axis of units.
        with np.load(table) as units:
            for names, is_live in units.items():
                before, after = names.split()
                self._kept[f"{before}.weight"] = self._kept[f"{before}.bias"] = is_live, 0
                self._kept[f"{after}.weight"] = is_live, 1

    def __getitem__(self, name: str) -> Floats:
        tensor = self._whole[name]
        if name not in self._kept:
            return tensor
        is_live, axis = self._kept[name]
        return tensor.compress(is_live, axis)
