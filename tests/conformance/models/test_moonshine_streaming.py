"""Moonshine Streaming against transformers, on a random checkpoint, and its state."""

import gc
import itertools

import numpy as np
import pytest
import torch
from helpers import random_models
from helpers.audio import RATE, join
from helpers.models import TARGETS, model_of, search
from helpers.streams import finals, play

from asr_runtime import AsrError, Recognizer
from asr_runtime.models.loading.builds import build_bundle, cached_bundle
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.seq2seq import streaming, streaming_loader


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streaming")
    return folder, random_models.moonshine_streaming(folder)


def load(checkpoint, target="cpu", precision="float32"):
    return ModelChoice(cached_bundle(checkpoint[0], target, precision).folder).load()


def oracle_inputs(samples):
    """As its processor pads them. Without the mask, transformers attends to the whole clip."""
    padding = (0, -len(samples) % 80)
    values, mask = np.pad(samples, padding), np.pad(np.ones(len(samples), int), padding)
    return {"input_values": torch.tensor(values)[None], "attention_mask": torch.tensor(mask)[None]}


@torch.inference_mode()
def oracle_frames(checkpoint, samples):
    return checkpoint[1].model.encoder(**oracle_inputs(samples)).last_hidden_state[0].numpy()


@pytest.mark.parametrize("block", [1, 3, 8, 128])
def test_the_encoder_in_blocks_equals_transformers_over_the_whole_clip(checkpoint, sample, block):
    ends = [400, 1280, 1281, *np.random.default_rng(block).integers(1281, len(sample), 6)]
    with load(checkpoint).blocks.start(block) as span:
        for samples in (*(sample[:end] for end in sorted(ends)), sample[:9000], sample[5000:]):
            expected = oracle_frames(checkpoint, samples)
            np.testing.assert_allclose(span.encode(samples), expected, atol=1e-3)


@pytest.mark.parametrize("target", TARGETS)
def test_greedy_tokens_are_identical(checkpoint, sample, target):
    model, texts = load(checkpoint, target), set()
    for samples in (sample, sample[7001:30_000], np.resize(sample, 30 * RATE)):
        settings = {"max_new_tokens": 20, "suppress_tokens": [256]}
        _, *expected = checkpoint[1].generate(**oracle_inputs(samples), **settings)[0].tolist()
        found = [*search(model, samples).tokens, 257][: len(expected)]
        assert found == expected
        texts.add(tuple(found))
    assert len(texts) == 3


@pytest.fixture
def blocks_run(monkeypatch):
    """The first frame of each block that goes into the state."""
    firsts, run = [], streaming.CarriedState.run

    def spy(state, arrays, *, advances):
        firsts.extend(arrays["position"].tolist() * advances)
        run(state, arrays, advances=advances)

    monkeypatch.setattr(streaming.CarriedState, "run", spy)
    return firsts


@pytest.mark.parametrize("level", [1, 0.01])
def test_a_stream_encodes_each_block_once(checkpoint, sample, blocks_run, level):
    stream = Recognizer(checkpoint[0], precision="float32").stream(pause=2)
    audio = join(1, sample, sample)
    for block in np.array_split(level * audio * np.linspace(0.5, 1, len(audio)), 60):
        stream.feed(block)
    blocks_run[:] = blocks_run[len(blocks_run) - blocks_run[::-1].index(0) - 1 :]
    assert blocks_run == list(range(0, 8 * len(blocks_run), 8))
    assert len(blocks_run) * 0.16 > 5


def test_finals_do_not_depend_on_block_size(checkpoint, sample):
    recognizer = Recognizer(checkpoint[0])
    runs = [finals(play(recognizer.stream(), sample, size)) for size in (700, 9000, len(sample))]
    assert all(a == b != [] for a, b in itertools.pairwise(runs))


def test_state_is_returned_when_a_stream_is_closed_or_dropped(checkpoint, sample):
    recognizer = Recognizer(checkpoint[0], precision="float32")
    idle = model_of(recognizer).blocks.pool.idle
    (slab,) = idle
    gc.disable()
    try:
        with recognizer.stream() as stream:
            stream.feed(sample)
            assert idle == []
        assert idle == [slab]
        recognizer.stream().feed(sample)
        assert idle == [slab]
    finally:
        gc.enable()
    with pytest.raises(AsrError, match="closed"):
        stream.feed(sample)


@pytest.mark.parametrize(
    ("allowed", "rounded"), [(10, ["decoder_step", "encoder_block"]), (1e-9, [])]
)
def test_a_build_keeps_int8_only_where_it_stays_near_float32(
    checkpoint, tmp_path, monkeypatch, caplog, allowed, rounded
):
    monkeypatch.setattr(streaming_loader, "MOST_DIVERGENCE", allowed)
    build_bundle(checkpoint[0], tmp_path, "portable", "int8")
    graphs = (tmp_path / f"{name}.onnx" for name in ("decoder_step", "encoder_block"))
    assert [graph.stem for graph in graphs if b"MatMulInteger" in graph.read_bytes()] == rounded
    assert ("stays in float32" in caplog.text) == (not rounded)
