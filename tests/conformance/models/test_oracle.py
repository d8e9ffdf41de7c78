"""The graphs against transformers."""

import os
from functools import cache

import numpy as np
import onnx
import pytest
import torch
import transformers
from helpers import random_models
from helpers.audio import RATE
from helpers.models import ENGINES, MOONSHINES, WHISPERS, search
from helpers.speech import SENTENCES, say

from asr_runtime import Recognizer
from asr_runtime.models.families.whisper import folding, frontend

ALL_CLIPS = bool(os.environ.get("ASR_RUNTIME_TEST_ALL_CLIPS"))
REAL_MODELS = [*WHISPERS, *MOONSHINES, ("whisper-base", "cpu"), ("whisper-base", "portable")]


def features(samples, bands=80):
    extractor = transformers.WhisperFeatureExtractor(feature_size=bands)
    return extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features


def model_input(oracle, samples):
    if oracle.config.model_type == "moonshine":
        return torch.tensor(samples)[None]
    return features(samples, oracle.config.num_mel_bins)


@cache
def open_oracle(source):
    source = getattr(source, "repository", source)
    return transformers.AutoModelForSpeechSeq2Seq.from_pretrained(source).eval()


@pytest.fixture(scope="module")
def real_oracle(graphs):
    return lambda name: open_oracle(graphs(name, "checkpoint")["model"])


@pytest.fixture(scope="module")
def clips(request):
    """40 recordings, or without them and outside CI, synthesised sentences."""
    if os.environ.get("ASR_RUNTIME_TEST_SPEECH") or os.environ.get("CI"):
        return [samples for samples, _ in request.getfixturevalue("speech").short(40)]
    return [say(text) for text in SENTENCES]


@torch.inference_mode()
def oracle_logits(oracle, samples, tokens):
    return oracle(model_input(oracle, samples), decoder_input_ids=torch.tensor([tokens])).logits[0]


def our_logits(model, samples, tokens):
    """A prefill of three tokens, and then one at a time."""
    with model.engine.start(model.family.window(samples, exact=True), 1) as decoder:
        rows = [decoder.advance([tokens[:3]], scored=3).logits.copy()]
        rows += [decoder.advance([[token]]).logits.copy() for token in tokens[3:]]
    return np.concatenate(rows)


@pytest.fixture(scope="module")
def greedy_reference(clips, real_oracle):
    @cache
    def generate(name):
        oracle = real_oracle(name)
        settings = {} if name == "moonshine" else {"language": "en", "task": "transcribe"}
        outputs = (oracle.generate(model_input(oracle, clip), **settings)[0] for clip in clips)
        return list(zip(clips, (output.tolist() for output in outputs), strict=True))

    return generate


@pytest.mark.parametrize("bands", [80, 128])
@pytest.mark.parametrize("length", [1, 895, 40_001, 479_900, 480_000])
def test_features_match(sample, bands, length):
    samples = np.resize(sample[4000:], length)
    expected = features(samples, bands)[0].numpy().T
    ours = frontend.window(samples, bands, folding.EXACT, {}).inputs["features"][0]
    np.testing.assert_allclose(ours, expected[: len(ours)], atol=2e-4)
    assert (expected[len(ours) :] == expected[len(ours) - 1]).all(), "only padding is left out"


@pytest.mark.parametrize(("name", "contract"), [*ENGINES, ("moonshine", "cpu"), *REAL_MODELS[-2:]])
def test_logits_match(load, real_oracle, sample, name, contract):
    model = load(name, contract)
    tokens = [
        *model.family.opening("en", "transcribe"),
        *model.info.vocabulary.tokens("The quick brown fox"),
    ]
    expected = oracle_logits(real_oracle(name), sample, tokens)
    np.testing.assert_allclose(our_logits(model, sample, tokens), expected, atol=3e-3)


@pytest.mark.parametrize(("name", "contract"), REAL_MODELS)
def test_greedy_tokens_are_identical(load, greedy_reference, name, contract):
    model = load(name, contract)
    reference = greedy_reference(name)
    # Whisper encodes all 30 s here, and 40 clips through every contract would take minutes.
    is_slow = (
        name != "moonshine"
        and contract != "cpu"
        and (name, contract) != ("whisper-tiny", "portable")
    )
    for samples, tokens in reference[:: 8 if is_slow and not ALL_CLIPS else 1]:
        assert list(search(model, samples).tokens) == [
            t for t in tokens if model.info.vocabulary.bytes_of(t)
        ]


@torch.inference_mode()
def reference_beam(oracle, family, samples, width):
    """No cache and no shortcuts: every hypothesis is run from its start at every step."""
    audio = oracle.get_encoder()(model_input(oracle, samples))
    opening = family.opening("en", "transcribe")
    running, finished = [(0.0, [])], []
    while not finished or max(finished)[0] < running[0][0] / len(running[0][1]):
        ids = torch.tensor([opening + tokens for _, tokens in running])
        states = (audio[0].expand(len(ids), -1, -1),)
        logits = oracle(
            encoder_outputs=type(audio)(*states), decoder_input_ids=ids, use_cache=False
        ).logits[:, -1]
        logits[
            :, [*family.suppressed, *(() if running[0][1] else family.suppressed_at_start)]
        ] = -np.inf
        totals = logits.log_softmax(-1) + torch.tensor([[total] for total, _ in running])
        previous, running = running, []
        for index in totals.flatten().topk(2 * width).indices.tolist():
            row, token = divmod(index, totals.shape[1])
            total, tokens = totals[row, token].item(), previous[row][1]
            if len(running) < width and token == family.end_token:
                finished.append((total / (len(tokens) + 1), tokens))
            elif len(running) < width:
                running.append((total, [*tokens, token]))
    return max(finished)


@pytest.mark.parametrize("name", ["whisper-tiny", "moonshine"])
def test_beam_search_matches_an_uncached_search(load, real_oracle, clips, name):
    others = ("growing", "merged", "cuda") if name == "moonshine" else ()
    models = [load(name, contract) for contract in ("cpu", "portable", *others)]
    for samples, width in zip(clips[:: len(clips) // 3], (1, 3, 5), strict=False):
        mean, tokens = reference_beam(real_oracle(name), models[0].family, samples, width)
        for model in models:
            found = search(model, samples, width)
            assert (list(found.tokens), found.mean) == (tokens, pytest.approx(mean, abs=1e-3))


SHAPES = {
    "english-only": (random_models.whisper, {"multilingual": False}),
    "large-v3": (
        random_models.whisper,
        {
            "num_mel_bins": 128,
            "languages": ("en", "yue"),
            "dtype": torch.float16,
            "shard_size": "200KB",
        },
    ),
    "turbo": (
        random_models.whisper,
        {"num_mel_bins": 128, "encoder_layers": 4, "dtype": torch.bfloat16, "heads": [[1, 0]]},
    ),
    "distil": (random_models.whisper, {"decoder_layers": 1, "heads": [[7, 0], [25, 6]]}),
    "untied": (random_models.whisper, {"tie_word_embeddings": False}),
    "moonshine-base": (
        random_models.moonshine,
        {"hidden_size": 104, "partial_rotary_factor": 0.62},
    ),
    "moonshine-odd": (
        random_models.moonshine,
        {"hidden_size": 104, "attention_bias": True, "dtype": torch.float16},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_other_shapes_match(load, sample, tmp_path, shape):
    make, settings = SHAPES[shape]
    oracle = make(tmp_path, **settings)
    tokens = [257, 5, 80, 200, 17, 99]
    expected = oracle_logits(oracle, sample, tokens)
    for target in ("cpu", "portable", "static", "cuda"):
        exact = our_logits(load(tmp_path, target), sample, tokens)
        np.testing.assert_allclose(exact, expected, atol=1e-4)
    for target in ("cpu", "portable"):
        rounded = torch.tensor(our_logits(load(tmp_path, target, "int8"), sample, tokens))
        error = rounded.log_softmax(-1) - expected.log_softmax(-1)
        assert error.std() < 0.15 * expected.std()


def test_languages_come_from_the_checkpoint(load, tmp_path):
    random_models.whisper(tmp_path / "v3", languages=("en", "yue"))
    random_models.whisper(tmp_path / "en", multilingual=False)
    assert load(tmp_path / "v3", "cpu").family.opening("yue", "translate") == [257, 259, 260, 265]
    assert load(tmp_path / "en", "cpu").family.opening("en", "transcribe") == [257, 265]
    assert Recognizer(tmp_path / "en").transcribe([]).language == "en"


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_portable_graphs_are_standard_onnx(graphs, precision):
    paths = list(graphs("whisper-tiny", "portable", precision)["model"].glob("*.onnx"))
    assert len(paths) == 3
    for path in paths:
        onnx.checker.check_model(path, full_check=True)
        assert {node.domain for node in onnx.load(path, load_external_data=False).graph.node} == {
            ""
        }
