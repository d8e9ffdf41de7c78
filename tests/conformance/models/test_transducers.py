"""Parakeet's transducers against transformers, in every contract."""

import json
import weakref
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
import transformers
from helpers.audio import RATE
from helpers.framewise import assert_the_whole_runtime_works
from helpers.needs import parakeet

from asr_runtime import AsrError, Recognizer
from asr_runtime.models.families.parakeet import frontend
from asr_runtime.models.hotwords import build_context_graph
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.loading.export import compare
from asr_runtime.models.seam import DecodeRequest
from asr_runtime.pipeline.running.loaded import LoadedModel
from asr_runtime.store.hub import Download
from asr_runtime.store.names import resolve

HEADS = ("random-tdt", "random-rnnt")
OURS = [(name, target) for name in HEADS for target in ("cpu", "portable", "cuda")]
CONTRACTS = [*OURS, ("random-tdt", "nemo"), ("random-rnnt", "nemo")]


def features(samples, bands):
    extractor = transformers.ParakeetFeatureExtractor(feature_size=bands)
    return extractor(samples, sampling_rate=RATE, return_tensors="pt")


def open_oracle(source):
    config = transformers.AutoConfig.from_pretrained(source)
    return getattr(transformers, config.architectures[0]).from_pretrained(source).eval()


@torch.inference_mode()
def oracle_tokens(oracle, samples):
    result = oracle.generate(**features(samples, oracle.config.encoder_config.num_mel_bins))
    return [
        label for label in result.sequences[0].tolist() if label != oracle.config.vocab_size - 1
    ]


def our_tokens(model, samples, **request):
    with model.encode(samples, beam_size=request.get("beam_size", 1)) as span:
        return [emission.token for emission in span.search(DecodeRequest(**request)).emissions]


@pytest.mark.parametrize("bands", [80, 128])
@pytest.mark.parametrize("length", [895, 40_001, 480_000])
def test_features_match(sample, bands, length):
    samples = np.resize(sample[4000:], length)
    expected = features(samples, bands)
    real = expected.input_features[expected.attention_mask]
    np.testing.assert_allclose(frontend.log_mel(samples, bands), real, atol=2e-3)


@pytest.mark.parametrize("which", CONTRACTS, ids="-".join)
def test_greedy_tokens_are_identical(load, graphs, sample, which):
    oracle = open_oracle(graphs(which[0], "checkpoint")["model"])
    for samples in (sample, sample[:9000], np.resize(sample, 30 * RATE + 8 * 512)):
        expected = oracle_tokens(oracle, samples)
        assert our_tokens(load(*which), samples) == expected
    assert len(set(expected)) > 4


def test_real_greedy_tokens_are_identical_on_20_clips(speech):
    model = ModelChoice(parakeet(), "float32").load()
    oracle = open_oracle(Download(resolve("parakeet")).checkpoint())
    for samples, _ in speech.short(20):
        assert our_tokens(model, samples) == oracle_tokens(oracle, samples)


@pytest.mark.parametrize("which", CONTRACTS, ids="-".join)
def test_rows_follow_their_parents_and_their_state_stays_in_the_pool(load, sample, which):
    model, random = load(*which), np.random.default_rng(0)
    slab, paths = model.engine.pool.idle[-1], [[model.family.blank]]
    with model.encode(sample, beam_size=5) as span:
        scorer = span.scorer
        scorer.start()
        scorer.advance([0], paths[0], [0])
        for frame, count in enumerate((3, 8, 8, 2, 5, 5)):
            parents = random.integers(len(paths), size=count).tolist()
            tokens = [int(t) if t < 20 else None for t in random.integers(30, size=count)]
            paths = [paths[p] + [t] * (t is not None) for p, t in zip(parents, tokens, strict=True)]
            found = scorer.advance(parents, tokens, [frame] * count)
        assert np.shares_memory(found, slab.buffers["logits"])
        assert slab.buffers["present_state"].any()
        for path, row in zip(paths, found.copy(), strict=True):
            scorer.start()
            *_, alone = [scorer.advance([0], [token], [frame])[0] for token in path]
            np.testing.assert_allclose(row, alone, atol=1e-4)
    assert model.engine.pool.idle == [slab]


@pytest.mark.parametrize("which", [w for w in CONTRACTS if w[1] in ("cpu", "nemo")], ids="-".join)
def test_a_language_keeps_to_its_alphabet_and_hotwords_are_favoured(load, sample, which):
    model, audio = load(*which), np.tile(sample, 4)
    vocabulary = model.info.vocabulary

    def letters_of(**request):
        known = [token for token in our_tokens(model, audio, **request) if token]  # 0 is <unk>.
        return "".join(vocabulary.pieces(known)).replace(" ", "")

    assert not set(letters_of()) <= set("abcde")
    for language, alphabet in (("de", "abcde"), ("uk", "абв"), ("el", "αβ")):
        assert set() < set(letters_of(language=language, beam_size=2)) <= set(alphabet)
    assert vocabulary.pieces(vocabulary.tokens("dα")) == [" d", "α"]
    hotwords = build_context_graph(["dα"], vocabulary)
    assert letters_of(hotwords=hotwords).count("dα") > letters_of().count("dα")


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize(
    ("target", "precision"),
    [("cpu", "int8"), ("portable", "int8"), ("portable", "float16"), ("cuda", "mixed")],
)
def test_other_precisions_pass_the_exports_check(load, sample, name, target, precision):
    tokens, expected = load(name, "cpu").logits(sample)
    passed, report = compare(
        expected, load(name, target, precision).logits(sample, tokens)[1], precision
    )
    assert passed, report
    _, other_audio = load(name, "cpu").logits(sample[::-1], tokens)
    assert not compare(expected, other_audio, precision)[0], "the check can fail"


def test_portable_graphs_are_standard_onnx(graphs):
    paths = sorted(graphs("random-tdt", "portable", "int8")["model"].glob("*.onnx"))
    assert [path.stem for path in paths] == ["decoder_step", "encoder"]
    for path in paths:
        onnx.checker.check_model(path, full_check=True)
        assert not any(node.domain for node in onnx.load(path).graph.node)


@pytest.mark.parametrize("name", HEADS)
def test_the_whole_runtime_works_on_each_head(graphs, sample, name):
    assert_the_whole_runtime_works(Recognizer(**graphs(name, "checkpoint")), sample)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("decoder_joint-model.onnx", None, "has no decoder, such as .*decoder_joint-model.onnx"),
        ("encoder-model.onnx", None, "has no encoder-model.onnx"),
        ("vocab.txt", None, "--checkpoint"),
        ("vocab.txt", "a\nb\n", "vocab.txt is damaged"),
        ("vocab.txt", "a 0\n<blk> 1\n", "does not fit its settings"),
        ("config.json", '{"model_type": "nemo-conformer-tdt"}', "size of 128 where they give 80"),
        ("config.json", '{"model_type": "nemo-conformer-aed"}', "not supported"),
    ],
)
def test_a_broken_nemo_folder_is_explained(graphs, file, content, message):
    folder = graphs("random-tdt", "nemo")["model"]
    (folder / file).write_text(content) if content else (folder / file).unlink()
    with pytest.raises(AsrError, match=message):
        Recognizer(folder)


def test_a_device_that_wants_fixed_shapes_gets_the_portable_graphs(graphs):
    folder = graphs("random-tdt", "static")["model"]
    assert json.loads((folder / "manifest.json").read_text())["target"] == "portable"


def test_a_model_is_let_go_before_it_is_loaded_again_with_other_threads(graphs, sample):
    choice = ModelChoice(**graphs("random-tdt", "cpu", "int8"), threads=2)
    files, first = choice.open()
    loaded = LoadedModel(files, first, first.info, 2)
    del first
    tokens, expected = loaded.with_threads(2).logits(sample)
    packed, open_graphs = weakref.ref(loaded.with_threads(2).engine.encoder), loaded.graphs.open
    loaded.graphs = replace(loaded.graphs, open=lambda where: packed() or open_graphs(where))
    second = loaded.with_threads(1)
    assert second.info.cores == 1
    np.testing.assert_allclose(second.logits(sample, tokens)[1], expected, atol=0.05)
