"""`asr-runtime export`, the precisions, and what the `static` and `cuda` targets promise."""

import json
import shutil

import numpy as np
import onnx
import pytest
import random_models
import soundfile
from onnxruntime.tools.mobile_helpers import usability_checker
from support import SAMPLE, SAMPLE_WORDS, assert_one_line, moonshine_folder, run, silence, words

from asr_runtime import AsrError, Recognizer
from asr_runtime.cli.main import main
from asr_runtime.engine.binding import DeviceArray
from asr_runtime.export import quantize, verify

VERSION_1_MANIFEST = """{
  "version": 1,
  "target": "cpu",
  "precision": "int8",
  "source": "openai/whisper-tiny",
  "revision": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
  "licence": "Apache-2.0",
  "languages": []
}"""


def test_a_bundle_runs_elsewhere_without_network_or_cache(tmp_path):
    done = run("asr-runtime", "export", "whisper-tiny", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "decoder_step.onnx.data" in done.stdout
    assert "Against float32: the same best token at 11 of 11 positions" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["models"]
    moved = (tmp_path / "models/whisper-tiny-cpu-int8").rename(tmp_path / "moved")
    bare = {"HF_HUB_OFFLINE": 1, "HF_HOME": tmp_path / "hub", "ASR_RUNTIME_CACHE": tmp_path / "new"}
    assert words(run("transcribe", SAMPLE, "-m", moved, env=bare).stdout) == SAMPLE_WORDS


def test_an_empty_folder_is_filled_and_a_full_one_is_left_alone(tmp_path):
    command = ["export", moonshine_folder("checkpoint"), "-o", ".", "--target", "static"]
    done = run("asr-runtime", *command, "--precision", "mixed", "--audio", SAMPLE, cwd=tmp_path)
    assert "rtol 0.01 and atol 0.1" in done.stdout
    assert "computes most float16 operators in float32" in done.stderr
    files = {path.name: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    assert {"manifest.json", "LICENSE", "host.safetensors", "decoder_prefill.onnx"} <= files.keys()
    again = run("asr-runtime", *command, cwd=tmp_path)
    assert (again.returncode, "not an empty folder" in again.stderr) == (2, True)
    assert {path.name: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == files


def test_wrong_calls_write_nothing(tmp_path):
    soundfile.write(tmp_path / "quiet.wav", silence(1), 16_000)
    for arguments, status, phrase in (
        (["whisper-tiny", "--precision", "float16"], 2, "the cpu target has no float16"),
        (["whisper-tiny", "--audio", "quiet.wav"], 1, "no speech"),
        (["whisper-tiny", "--audio", "none.wav"], 1, "no such file"),
        ([moonshine_folder("official")], 2, "needs the checkpoint"),
    ):
        assert_one_line(run("asr-runtime", "export", *arguments, cwd=tmp_path), status, phrase)
    assert [path.name for path in tmp_path.iterdir()] == ["quiet.wav"]


def test_a_bundle_that_fails_its_check_is_not_left_behind(tmp_path, monkeypatch, capsys):
    random_models.whisper(tmp_path / "checkpoint")
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
    monkeypatch.setitem(verify.TOLERANCES, "float16", (0, 1e-7))
    folder = tmp_path / "deep/down"
    assert (
        main(["export", str(tmp_path / "checkpoint"), "-o", str(folder), "--target", "cuda"]) == 1
    )
    assert "stray too far from float32" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint"]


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


def test_version_1_opens_and_a_newer_one_is_refused(graphs, sample, tmp_path):
    folder = shutil.copytree(graphs("whisper-tiny", "cpu", "int8")["model"], tmp_path / "bundle")
    (folder / "manifest.json").write_text(VERSION_1_MANIFEST)
    assert words(Recognizer(folder).transcribe(sample)) == SAMPLE_WORDS
    (folder / "manifest.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(AsrError, match=r"format version 2.*upgrade asr-runtime"):
        Recognizer(folder)


def test_version_1_graphs_keep_their_inputs_and_outputs(load, tmp_path):
    """Bundles that users have stored have these. To change any, raise the version and migrate."""
    random_models.whisper(tmp_path, decoder_layers=1)

    def caches(prefix, *kinds):
        return {f"{prefix}_{part}_{kind}_0" for part in ("key", "value") for kind in kinds}

    rows = {"input_ids", "positions", "frame_bias", "logits", "alignment"}
    rows |= caches("past", "self", "cross") | caches("present", "self")
    host = {"token_embedding", "position_embedding", "token_mask", "frame_bias", "hidden_states"}
    for (target, precision), names in {
        ("cpu", "int8"): {"scored", "last_frames", *rows, *caches("present", "cross")}
        | caches("past", "scale"),
        ("portable", "float32"): {"scored", *rows},
        ("cuda", "float16"): {"best_tokens", "best_logprobs", *rows},
        ("static", "float16"): {"alignment", *host, *caches("past", "self", "cross")}
        | caches("new", "self"),
    }.items():
        step = load(tmp_path, target, precision).engine.graphs.decoder_step
        assert {*step.inputs, *step.outputs} == names


@pytest.mark.parametrize("name", ["whisper-tiny", "moonshine"])
@pytest.mark.parametrize("target", ["portable", "static", "cuda"])
@pytest.mark.parametrize("precision", ["float16", "mixed"])
def test_half_precisions_stay_near_float32(load, sample, name, target, precision):
    reference = verify.make_reference(load(name, "cpu"), sample)
    model = load.__wrapped__(name, target, precision)
    assert model.engine.graphs.decoder_step.inputs["past_key_self_0"].dtype == "float16"
    verdict = verify.compare(model, sample, reference, precision)
    assert verdict.passed, verdict.report


@pytest.mark.parametrize("precision", ["float16", "mixed"])
def test_each_operator_has_the_type_that_the_precision_promises(graphs, precision):
    path = graphs("whisper-tiny", "static", precision)["model"] / "decoder_step.onnx"
    graph = onnx.shape_inference.infer_shapes(onnx.load(path, load_external_data=False)).graph
    types = {
        value.name: value.type.tensor_type.elem_type for value in [*graph.value_info, *graph.output]
    }

    def type_of(kind):
        (only,) = {types[node.output[0]] for node in graph.node if node.op_type == kind}
        return onnx.helper.tensor_dtype_to_np_dtype(only)

    between = np.float32 if precision == "mixed" else np.float16
    assert type_of("MatMul") == np.float16
    assert {type_of(kind) for kind in ("LayerNormalization", "Softmax", "Add")} == {
        np.dtype(between)
    }


def test_a_float16_norm_survives_values_whose_squares_overflow():
    """onnx's reference evaluator really computes in float16, as a neural engine does."""
    from onnx.reference import ReferenceEvaluator

    from asr_runtime.export.graph import Graph
    from asr_runtime.export.layers import Layers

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


@pytest.mark.parametrize("name", ["whisper-tiny", "moonshine"])
@pytest.mark.parametrize("precision", ["float32", "float16", "mixed"])
def test_static_graphs_are_fixed_and_fit_one_coreml_partition(graphs, name, precision):
    paths = sorted(graphs(name, "static", precision)["model"].glob("*.onnx"))
    assert len(paths) == 4
    for path in paths:
        onnx.checker.check_model(path, full_check=True)
        if name == "moonshine" and path.stem == "encoder":  # It cannot be padded.
            continue
        model = onnx.shape_inference.infer_shapes(onnx.load(path, load_external_data=False))
        values = [*model.graph.input, *model.graph.output, *model.graph.value_info]
        assert all(dim.dim_value for value in values for dim in value.type.tensor_type.shape.dim)
        report = usability_checker.check_coreml_partitions(
            model, True, "coreml_supported_mlprogram_ops.md"
        )
        assert (report.num_partitions, report.num_supported_nodes) == (1, report.num_nodes)


@pytest.mark.parametrize("target", ["static", "cuda"])
def test_fixed_targets_give_beams_prompts_and_word_times(graphs, sample, target):
    def outline(target):
        result = Recognizer(**graphs("whisper-tiny", target)).transcribe(
            sample, beam_size=3, prompt="Foxes and dogs.", word_timestamps=True, exact_window=True
        )
        return [(word.text, word.start, word.end) for word in result.segments[0].words]

    assert outline(target) == outline("cpu")


def test_a_cuda_step_copies_back_only_a_shortlist(graphs, sample, monkeypatch):
    recognizer, sizes, read = Recognizer(**graphs("moonshine", "cuda")), [], DeviceArray.read
    monkeypatch.setattr(
        DeviceArray, "read", lambda self: sizes.append(self.shape[-1]) or read(self)
    )
    assert {words(r) for r in recognizer.transcribe_many([sample] * 6)} == {SAMPLE_WORDS}
    assert sizes.count(32_768) == 6, "the logits come back for each span's first token alone"
    assert recognizer._model.engine.batch_pool.idle
