"""Dead units are left out of the very checkpoint that they were found in, and of no other."""

import numpy as np
import pytest
from safetensors.numpy import save_file

from asr_runtime.store import pruning
from asr_runtime.store.weights import Weights

SHAPES = {"ff.up.weight": (4, 3), "ff.up.bias": (4,), "ff.down.weight": (3, 4)}
SHAPES |= {"ff.down.bias": (3,), "attention.weight": (3, 3)}
IS_LIVE = np.array([True, False, True, True])


@pytest.fixture
def tensors(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    found = {name: random.normal(size=shape).astype(np.float32) for name, shape in SHAPES.items()}
    monkeypatch.setattr(pruning, "TABLES", tmp_path)
    np.savez(pruning.table_of(saved(found, tmp_path / "known")), **{"ff.up ff.down": IS_LIVE})
    return found


def saved(tensors, path):
    save_file(tensors, path)
    return Weights([path])


def test_a_copy_of_the_checkpoint_loses_the_units_on_both_sides(tensors, tmp_path):
    weights = pruning.pruned(saved(tensors, tmp_path / "copy"))
    expected = tensors | {name: tensors[name][IS_LIVE] for name in ("ff.up.weight", "ff.up.bias")}
    expected["ff.down.weight"] = tensors["ff.down.weight"][:, IS_LIVE]
    for name, tensor in expected.items():
        np.testing.assert_array_equal(weights[name], tensor)


def test_a_fine_tune_of_another_layer_keeps_every_unit(tensors, tmp_path):
    tensors["attention.weight"] *= np.float32(1.0001)
    assert pruning.pruned(saved(tensors, tmp_path / "tuned"))["ff.up.weight"].shape == (4, 3)
