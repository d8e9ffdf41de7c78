"""Each of our own operators against numpy, on seeded shapes, extreme values and wrong inputs."""

from functools import partial

import numpy as np
import pytest
from helpers.kernels import compute, error, x86_only

from asr_runtime.engine.graph import operators, packing
from asr_runtime.engine.graph.layers import Affine
from asr_runtime.engine.graph.operators import DOMAIN, Activation

pytestmark = x86_only

SEEDS = range(6)
MOST_ERROR = {4: 0.2, 7: 0.035, 8: 0.015}  # For weights of so many bits.
ACTIVATIONS = {
    Activation.IDENTITY: lambda x: x,
    Activation.RELU: lambda x: np.maximum(x, 0),
    Activation.SILU: lambda x: x * sigmoid(x),
    Activation.GELU: lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
}


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


def softmax(scores):
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)


def normal(random, *shape):
    return random.standard_normal(shape, np.float32)


def random_layer(random, outputs, inputs):
    return Affine(normal(random, outputs, inputs) / inputs**0.5, normal(random, outputs))


def linear(x, layer, **settings):
    return compute(partial(operators.linear, layer=layer, **settings), x=x)


@pytest.mark.parametrize("bits", MOST_ERROR)
def test_linear_on_ragged_shapes(bits):
    random = np.random.default_rng(bits)
    edges = [(1, 1, 40), (5, 15, 63), (6, 128, 64), (7, 129, 65), (130, 4100, 70), (0, 8, 8)]
    for rows, inputs, outputs in [*edges, *random.integers(8, [20, 400, 200], (6, 3))]:
        x, layer = normal(random, 1, rows, inputs), random_layer(random, outputs, inputs)
        found = linear(x, layer, bits=bits)
        assert error(found, x @ layer.weight.T + layer.bias) < MOST_ERROR[bits]


@pytest.mark.parametrize("outputs", [21, 96, 128])
def test_what_a_linear_layer_takes_on(outputs):
    random = np.random.default_rng(outputs)
    x, gains = 3 * normal(random, 9, 150) + 5, normal(random, 150)
    layer, residual = random_layer(random, 2 * outputs, 150), normal(random, 9, 2 * outputs)
    plain, write = linear(x, layer), partial(operators.linear, layer=layer)
    for activation, function in ACTIVATIONS.items():
        found = compute(lambda x, activation=activation: write(x).activated(activation), x=x)
        np.testing.assert_allclose(found, function(plain), rtol=1e-4, atol=1e-5)
    found = compute(lambda x, residual: residual + write(x), x=x, residual=residual)
    np.testing.assert_array_equal(found, plain + residual)
    values, gates = np.split(plain, 2, axis=1)
    np.testing.assert_allclose(linear(x, layer, gated=True), values * sigmoid(gates), 1e-4, 1e-5)
    normed = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gains
    for bits in (7, 8):
        found = linear(x, layer, gains=gains, bits=bits)
        assert error(found, normed @ layer.weight.T + layer.bias) < MOST_ERROR[bits]


def test_a_row_does_not_depend_on_its_neighbours():
    random = np.random.default_rng(0)
    x = normal(random, 14, 300) * np.logspace(-6, 6, 14, dtype=np.float32)[:, None]
    x[3, 7], x[8, 299] = np.nan, np.inf
    layer = random_layer(random, 50, 300)
    together = linear(x, layer)
    assert np.isnan(together).all(axis=1).nonzero()[0].tolist() == [3, 8]
    np.testing.assert_array_equal(together[:2], linear(x[:2], layer))
    np.testing.assert_array_equal(together[9:], linear(x[9:], layer))


@pytest.mark.parametrize("bits", MOST_ERROR)
def test_rows_that_match_the_weights_overflow_no_sum(bits):
    """A product is largest where both point the same way, and most when all round upwards."""
    random = np.random.default_rng(1)
    flat = [np.arange(256) % 128 < count for count in range(1, 129)]
    nearly_flat = 1 + random.uniform(0, 0.06, (128, 256)) * random.uniform(0, 1, (128, 1))
    weight = np.float32([*flat, *nearly_flat]) * random.choice(np.float32([-1, 1]), 256)
    x = np.concatenate([weight, -weight])
    expected = x @ weight.T
    found = linear(x, Affine(weight, None), bits=bits)
    assert (abs(found - expected) / abs(expected)).max() < MOST_ERROR[bits] * 1.5


def test_packed_weights_keep_the_bound_that_the_16_bit_sums_rely_on():
    random = np.random.default_rng(2)
    weight = np.float32([*normal(random, 32, 256), *(1 + random.uniform(0, 0.06, (96, 256)))])
    panels, _ = packing.byte_panels(weight, 7)
    # Panel, block, step, output, half, input.
    levels = panels.reshape(8, 2, 32, 16, 2, 2).astype(int) - 64
    longest = np.sqrt((levels**2).sum(axis=(2, 5)).max())
    assert 160 < longest <= 164
    assert abs(levels).max() == 63


@pytest.mark.parametrize("size", [0, 1e-25, 1e-12, 1e12, 1e30])
@pytest.mark.parametrize("bits", [7, 8])
def test_linear_on_extreme_values(size, bits):
    random = np.random.default_rng(3)
    x, weight = normal(random, 3, 200), normal(random, 20, 200)
    weight[4] = 0
    found = linear(x * np.float32(size), Affine(weight, None), bits=bits)
    assert error(found.astype(float), (x @ weight.T).astype(float) * size) < MOST_ERROR[bits]


def test_activations_level_off_and_keep_nan():
    x = np.float32([[-1e6], [-200], [-50], [0], [50], [200], [1e12], [np.nan]])
    write = partial(operators.linear, layer=Affine(np.ones((1, 1), np.float32), None))
    for activation in (Activation.RELU, Activation.SILU, Activation.GELU):
        found = compute(lambda x, activation=activation: write(x).activated(activation), x=x)
        np.testing.assert_allclose(found, np.maximum(x, 0), rtol=1e-5, atol=1e-9)


def attention_by_numpy(x, heads, key_biases, distances):
    frames = len(x)
    query, key, value = x.astype(float).reshape(frames, 3, heads, -1).transpose(1, 2, 0, 3)
    scores = query @ key.transpose(0, 2, 1) + key_biases
    if distances:
        by_distance = query @ distances.weight.transpose(0, 2, 1) + distances.bias[:, None]
        rows, keys = np.indices((frames, frames))
        scores += by_distance[:, rows, distances.bias.shape[1] // 2 - 1 - (rows - keys)]
    return (softmax(scores) @ value).transpose(1, 0, 2).reshape(frames, -1)


def attention(x, lengths, heads, biases, distances=None):
    def write(x, lengths, biases):
        return operators.attention(x, lengths, heads, size, biases, distances)

    size = x.shape[-1] // (3 * heads)
    return compute(write, x=x[None], lengths=np.array(lengths, np.int64), biases=biases)[0]


@pytest.mark.parametrize(
    ("lengths", "heads", "size", "reach"),
    [
        ([1], 1, 64, 1),
        ([5, 64, 65, 7], 2, 128, 65),
        ([49, 130], 3, 64, 203),
        ([128], 1, 256, 128),
        ([97, 3], 2, 64, 0),
        ([2048], 1, 64, 0),
    ],
)
def test_attention_within_each_segment(lengths, heads, size, reach):
    random = np.random.default_rng(size + reach)
    x, biases = normal(random, sum(lengths), 3 * heads * size) * 0.6, normal(random, sum(lengths))
    table = normal(random, heads, 2 * reach, size) * 0.3
    distances = Affine(table, normal(random, heads, 2 * reach)) if reach else None
    found, cuts = attention(x, lengths, heads, biases, distances), np.cumsum(lengths)[:-1]
    for own, part, bias in zip(*(np.split(a, cuts) for a in (found, x, biases)), strict=True):
        assert error(own, attention_by_numpy(part, heads, bias, distances)) < 0.003
    last = slice(-lengths[-1], None)
    alone = attention(x[last], lengths[-1:], heads, biases[last], distances)
    np.testing.assert_array_equal(found[last], alone)


def test_attention_on_extreme_values_and_nan():
    random, biases = np.random.default_rng(4), np.zeros(70, np.float32)
    for x in (np.zeros((70, 192)), np.full((70, 192), 1e6), np.full((70, 192), -1e-20)):
        found = attention(np.float32(x), [70], 1, biases)
        np.testing.assert_allclose(found, x[:, 128:], rtol=1e-3)  # Every level is at its limit.
    for channel, frames in ((3, [9]), (70, range(40)), (130, range(40))):  # Query, key and value.
        x = normal(random, 70, 192)
        x[9, channel] = np.nan
        found = attention(x, [40, 30], 1, biases)
        assert np.isnan(found).any(axis=1).nonzero()[0].tolist() == [*frames]


@pytest.mark.parametrize("seed", SEEDS)
def test_cross_attention_reads_what_the_cache_was_given(seed):
    random = np.random.default_rng(seed)
    spans, heads, tokens, frames = random.integers(1, [4, 4, 4, 90])
    size, last = (16, 48, 64, 128)[seed % 4], random.integers(frames, size=spans, dtype=np.int32)
    audio, inputs = normal(random, 2, spans, 1, frames, heads * size), {}
    for kind, by_span in zip("kv", audio, strict=True):
        write = partial(operators.cross_cache, size=size)
        cached = [compute(write, types=(np.int8, np.float32), x=x) for x in by_span]
        levels, scales = map(np.concatenate, zip(*cached, strict=True))
        assert (abs(levels).max(axis=2) == 127).all()
        inputs |= {kind: np.pad(levels, ((0, 0), (0, 0), (0, 3), (0, 0))), f"{kind}s": scales}
    query, bias = normal(random, 2 * spans, tokens, heads * size) / 4, normal(random, spans, frames)
    found, shares = compute(
        lambda q, k, ks, v, vs, bias, last: operators.cross_attention(
            q, [k, ks, v, vs], bias, last
        ),
        types=(np.float32, np.float32),
        **{"q": query, "bias": bias, "last": last, **inputs},
    )

    def by_head(x):
        return x.reshape(spans, -1, heads, size).transpose(0, 2, 1, 3)

    bias = np.where(np.arange(frames) <= last[:, None], bias, -np.inf)[:, None, None]
    expected = softmax(by_head(query) @ by_head(audio[0]).transpose(0, 1, 3, 2) + bias)
    assert error(shares, expected) < 0.03
    assert error(by_head(found), expected @ by_head(audio[1])) < 0.03


def test_nan_in_the_cross_cache_stays_in_its_channel():
    x = np.float32([[[1e30] * 16, [np.nan, *[0] * 15]]])
    _, scales = compute(partial(operators.cross_cache, size=16), types=(np.int8, np.float32), x=x)
    assert np.isnan(scales.ravel()).tolist() == [True] + [False] * 15


def convolution_by_numpy(x, layer, stride):
    _, _, height, width = layer.weight.shape
    padded = np.pad(x, ((height // 2,) * 2, (width // 2,) * 2, (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (height, width), (0, 1))
    return (windows[::stride, ::stride] * layer.weight[:, 0]).sum(axis=(3, 4)) + layer.bias


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("channels", [5, 64, 150])
def test_depthwise_convolution_pads_each_segment(seed, channels):
    random, activation = np.random.default_rng(seed), Activation(seed % 4)
    lengths, bands, stride = random.integers(1, 30, seed % 3 + 1), seed * 2 + 1, seed // 3 + 1
    x = normal(random, lengths.sum(), bands, 1 if seed % 2 else channels)
    x[0, 0, 0] = np.nan
    kernel = (9, 1) if bands == 1 else (3, 3)
    layer = Affine(normal(random, channels, 1, *kernel), normal(random, channels))
    parts = np.split(x, np.cumsum(lengths)[:-1])
    expected = np.concatenate([convolution_by_numpy(part, layer, stride) for part in parts])

    def write(x, lengths):
        return operators.depthwise_convolution(x, lengths, layer, stride).activated(activation)

    found = compute(write, x=x[None, :, 0] if bands == 1 else x[None], lengths=lengths)
    expected = ACTIVATIONS[activation](expected)
    np.testing.assert_allclose(found.reshape(expected.shape), expected, rtol=1e-4, atol=1e-5)


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


SOUND_NODES = {
    "Linear": (
        [ones(2, 20), ones(4, 512, dtype=np.uint8), ones(64), ones(64), ones(20), ones(2, 7)],
        {"width": 7, "activation": 0, "bits": 7},
    ),
    "Attention": (
        [
            *(ones(1, 8, 192), np.int64([8]), ones(8)),
            *(ones(1, 5, 32, 32, dtype=np.int16), ones(1, 80), ones(1, 80)),
        ],
        {"heads": 1, "size": 64},
    ),
    "CrossAttention": (
        [
            *(ones(2, 1, 16), *(ones(2, 1, 5, 16, dtype=np.int8), ones(2, 1, 16)) * 2),
            *(ones(2, 5), np.int32([4, 4])),
        ],
        {},
    ),
    "CrossCache": ([ones(1, 3, 32)], {"size": 16}),
    "DepthwiseConvolution": (
        [ones(1, 4, 3, 5), np.int64([4]), ones(3, 3, 64), ones(64)],
        {"channels": 5, "stride": 1, "activation": 0},
    ),
}
# For each operator, the inputs and axes that no other constrains.
FREE_AXES = {
    ("CrossAttention", 0, 1),
    ("CrossAttention", 5, 1),
    ("CrossCache", 0, 1),
    ("DepthwiseConvolution", 0, 2),
}


def run_node(kind, arrays, attributes):
    def write(**values):
        graph, count = values["x0"].graph, 2 if kind.startswith("Cross") else 1
        return graph.op_with_outputs(count, kind, *values.values(), domain=DOMAIN, **attributes)[-1]

    return compute(write, **{f"x{index}": array for index, array in enumerate(arrays)})


def wrong_inputs(kind, arrays):
    for index, array in enumerate(arrays):
        wrong = [array[None, None], array.reshape(-1)[:1].reshape(())]
        for axis in range(array.ndim):
            if (kind, index, axis) not in FREE_AXES:
                wrong += [np.delete(array, 0, axis), np.insert(array, 0, 1, axis)]
        if array.dtype in (np.int32, np.int64):  # They say where to read.
            wrong += [array + 1, array * -1, np.full_like(array, np.iinfo(array.dtype).max)]
        yield from ([*arrays[:index], each, *arrays[index + 1 :]] for each in wrong)


@pytest.mark.parametrize("kind", SOUND_NODES)
def test_every_wrong_shape_and_attribute_is_refused(kind):
    arrays, attributes = SOUND_NODES[kind]
    assert np.isfinite(run_node(kind, arrays, attributes)).all()
    cases = [(wrong, attributes) for wrong in wrong_inputs(kind, arrays)]
    cases += [(arrays, attributes | {name: bad}) for name in attributes for bad in (-1, 2**62)]
    for case in cases:
        with pytest.raises(Exception, match=r"must satisfy|more than four axes"):
            run_node(kind, *case)


def test_attention_refuses_more_frames_than_it_has_room_or_distances_for():
    distances = Affine(ones(1, 16, 64), ones(1, 16))
    for frames, table in ((2049, None), (9, distances)):
        with pytest.raises(Exception, match="must satisfy longest"):
            attention(ones(frames, 192), [frames], 1, ones(frames), table)
