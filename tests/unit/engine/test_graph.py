"""Quantisation and single layers."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from asr_runtime.engine.graph import quantize
from asr_runtime.engine.graph.conformer import ConformerLayers
from asr_runtime.engine.graph.layers import Layers
from asr_runtime.engine.graph.writer import Graph
from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.session import Session


@pytest.mark.parametrize("bits", [4, 8])
def test_blocks_use_every_level_and_round_to_the_nearest(bits):
    weight = np.random.default_rng(0).normal(size=(50, 64)).astype(np.float32)
    weight[0], weight[1, :2] = 0, (5, -5)
    stored, scales = quantize.by_block(weight, bits, 32)
    levels = np.stack([stored & 15, stored >> 4], -1).reshape(50, 2, 32) if bits == 4 else stored
    errors = np.abs((levels - 2.0 ** (bits - 1)) - weight.reshape(50, 2, 32) / scales[..., None])
    assert (levels[1:].min(axis=-1) == 0).all()
    assert errors[levels < 2**bits - 1].max() <= 0.501
    assert errors.max() <= 1.001  # The opposite of a peak has no level of its own.


def test_a_float16_norm_survives_values_whose_squares_overflow():
    """onnx's reference evaluator really computes in float16, as a neural engine does."""
    x = np.random.default_rng(0).normal(0, 1, (1, 2, 1280)).astype(np.float32)
    x[0, 0, :3] = 900, -3000, 500
    graph = Graph("norm")
    nn = Layers(graph, {"n.weight": np.ones(1280, np.float32)}, "float16")
    nn.output("y", nn.norm(nn.floats("x", x.shape), "n"), x.shape)
    results = ReferenceEvaluator(onnx.load_from_string(graph.serialise())).run(
        None, {"x": x}, intermediate=True
    )
    (normed,) = [n.input[0] for n in graph._proto.node if n.op_type == "LayerNormalization"]
    assert np.isfinite((results[normed] ** 2).sum(axis=-1, dtype=np.float16)).all()
    expected = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
    np.testing.assert_allclose(results["y"], expected, rtol=0.01, atol=0.01)


def _run(graph, **inputs):
    return Session(graph.serialise(), Placement(1)).run(inputs)[0]


def test_a_large_bias_in_a_norm_does_not_coarsen_a_conformers_rounding():
    random = np.random.default_rng(0)
    x, weight = (random.normal(size=shape).astype(np.float32) for shape in ((1, 9, 64), (8, 64)))
    bias = np.zeros(64, np.float32)
    bias[0] = 300
    weights = {"n.weight": np.ones(64, np.float32), "n.bias": bias, "l.weight": weight}
    results = []
    for precision in ("float32", "int8"):
        nn = ConformerLayers(graph := Graph("layer"), weights, precision)
        nn.output("y", nn.linear(nn.norm(nn.floats("x", x.shape), "n"), "l"), [1, 9, 8])
        results.append(_run(graph, x=x))
        assert [node.op_type for node in graph._proto.node].count("LayerNormalization") == 1
    assert np.abs(results[0] - results[1]).max() < 0.05 * results[0].std(axis=1).mean()
