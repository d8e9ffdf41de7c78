"""Granite and Parakeet's CTC head against transformers, on every target."""

import itertools
import json

import numpy as np
import onnx
import pytest
import torch
import transformers
from helpers.audio import RATE, SAMPLE, read
from helpers.framewise import assert_the_whole_runtime_works
from helpers.granite_features import granite_features
from helpers.models import TARGETS
from helpers.needs import granite
from onnxruntime.tools.mobile_helpers import usability_checker

from asr_runtime import Recognizer
from asr_runtime.audio.reading.load import load_audio
from asr_runtime.models.families.granite import frontend
from asr_runtime.models.hotwords import build_context_graph
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.loading.export import compare, write_checked
from asr_runtime.models.seam import DecodeRequest
from asr_runtime.store.hub import Download
from asr_runtime.store.names import resolve

NAMES = ("random-granite", "random-ctc")
CONTRACTS = [w for w in itertools.product(NAMES, TARGETS) if w != ("random-ctc", "static")]


@torch.inference_mode()
def oracle_logprobs(oracle, samples):
    if oracle.config.model_type == "parakeet_ctc":
        inputs = transformers.ParakeetFeatureExtractor()(
            samples, sampling_rate=RATE, return_tensors="pt"
        )
        frames = oracle._get_subsampling_output_length(inputs.attention_mask.sum(-1))
        return oracle(**inputs).logits[0, :frames].log_softmax(-1).numpy()
    return oracle(granite_features(samples)).logits[0].log_softmax(-1).numpy()


def open_oracle(source):
    return transformers.AutoModelForCTC.from_pretrained(source, dtype=torch.float32).eval()


def collapsed(logprobs, blank):
    return [label for label, _ in itertools.groupby(logprobs.argmax(axis=1)) if label != blank]


def decode(model, samples, **request):
    with model.encode(samples) as span:
        return span.decode(DecodeRequest(**request))


@pytest.mark.parametrize("length", [1280, 1440, 1441, 40_001, 480_000])
def test_granites_features_match(sample, length):
    samples = np.resize(sample[4000:], length)
    expected = granite_features(samples)[0]
    np.testing.assert_allclose(frontend.features(samples, 80, 4), expected, atol=1e-3)


@pytest.mark.parametrize("which", CONTRACTS, ids="-".join)
def test_scores_and_greedy_tokens_are_those_of_transformers(load, graphs, sample, which):
    model, oracle = load(*which), open_oracle(graphs(which[0], "checkpoint")["model"])
    # One frame; under a block; whole blocks; an odd frame at either halving; the longest span.
    for length in (1280, 4000, 20_480, 20_800, 21_120, len(sample), 30 * RATE + 8 * 512):
        samples = np.resize(sample[4000:], length)
        expected = oracle_logprobs(oracle, samples)
        with model.encode(samples) as span:
            np.testing.assert_allclose(span.logprobs, expected, atol=5e-3)
            tokens = [emission.token for emission in span.search(DecodeRequest())]
        assert tokens == collapsed(expected, model.family.blank)
    assert len(set(tokens)) > 4


@pytest.mark.parametrize(
    ("name", "target", "precision"),
    [
        (name, *variant)
        for name in NAMES
        for variant in [
            *(("cpu", "int8"), ("portable", "int8"), ("portable", "float16"), ("cuda", "mixed")),
            *(("cuda", "float16"), ("static", "float16"), ("static", "mixed")),
        ]
        if (name, variant[0]) in CONTRACTS
    ],
)
def test_an_export_passes_its_check(load, graphs, tmp_path, sample, name, target, precision):
    write_checked(graphs(name, "checkpoint")["model"], tmp_path, target, precision, sample)
    tokens, expected = load(name, "cpu").logits(sample)
    _, other_audio = ModelChoice(tmp_path).load().logits(sample[::-1], tokens)
    assert not compare(expected, other_audio, precision)[0], "the check can fail"


@pytest.mark.parametrize("name", NAMES)
def test_the_graph_is_standard_onnx_with_the_ports_of_stored_bundles(graphs, name):
    (path,) = graphs(name, "portable", "int8")["model"].glob("*.onnx")
    onnx.checker.check_model(path, full_check=True)
    graph = onnx.load(path).graph
    assert not any(node.domain for node in graph.node)
    ports = [port.name for port in (*graph.input, *graph.output)]
    assert (path.name, ports) == ("encoder.onnx", ["features", "encoder_frames"])


@pytest.mark.parametrize("precision", ["float32", "float16", "mixed"])
def test_granites_static_graph_is_fixed_and_fits_one_coreml_partition(graphs, precision):
    path = graphs("random-granite", "static", precision)["model"] / "encoder.onnx"
    onnx.checker.check_model(path, full_check=True)
    model = onnx.shape_inference.infer_shapes(onnx.load(path))
    values = [*model.graph.input, *model.graph.output, *model.graph.value_info]
    assert all(dim.dim_value for value in values for dim in value.type.tensor_type.shape.dim)
    report = usability_checker.check_coreml_partitions(
        model, True, "coreml_supported_mlprogram_ops.md"
    )
    assert (report.num_partitions, report.num_supported_nodes) == (1, report.num_nodes)


def test_parakeet_gets_the_portable_graph_where_fixed_shapes_are_wanted(graphs):
    folder = graphs("random-ctc", "static")["model"]
    assert json.loads((folder / "manifest.json").read_text())["target"] == "portable"


def test_a_language_keeps_parakeet_to_its_alphabet(load, sample):
    def letters(**request):
        return set(decode(load("random-ctc", "cpu"), np.tile(sample, 4), **request).text) - {
            " ",
            "\ufffd",
        }

    assert not letters() <= set("abcde")
    for language, alphabet in (("de", "abcde"), ("uk", "абвё"), ("el", "αβς")):
        assert set() < letters(language=language, beam_size=2) <= set(alphabet)


@pytest.mark.parametrize("name", NAMES)
def test_hotwords_are_favoured(load, sample, name):
    model, audio = load(name, "cpu"), np.tile(sample, 4)
    hotwords = build_context_graph(["dab"], model.info.vocabulary)
    plain, biased = decode(model, audio), decode(model, audio, hotwords=hotwords)
    assert biased.text.count("dab") > plain.text.count("dab")


@pytest.mark.parametrize("name", NAMES)
def test_the_whole_runtime_works(graphs, sample, name):
    assert_the_whole_runtime_works(Recognizer(**graphs(name, "checkpoint")), sample)


def test_real_granite_writes_the_oracles_text(speech):
    model = ModelChoice(granite(), "float32").load()
    source = Download(resolve(granite())).checkpoint()
    oracle, tokenizer = open_oracle(source), model.info.vocabulary._tokenizer
    clips = [samples for samples, _ in speech.short(5)]
    for samples in (*clips, np.concatenate(clips[:3])):  # The last has several blocks.
        expected = tokenizer.decode(collapsed(oracle_logprobs(oracle, samples), 0))
        assert decode(model, samples).text == expected


def test_real_granite_gives_no_words_for_noise_and_music(load, speech):
    model, paths = load("granite", "cpu", "int8"), sorted((speech.folder / "nonspeech").iterdir())
    clips = [load_audio(path)[: 5 * RATE] for path in paths if path.suffix == ".ogg"]
    assert [decode(model, clip).text for clip in clips] == [""] * 13
    assert decode(model, read(SAMPLE)).words
