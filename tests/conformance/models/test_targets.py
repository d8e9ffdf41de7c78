"""The precisions, and what the `static` and `cuda` targets promise."""

import itertools

import numpy as np
import onnx
import pytest
from helpers import random_models
from helpers.models import model_of
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS
from onnxruntime.tools.mobile_helpers import usability_checker

from asr_runtime import Recognizer
from asr_runtime.engine.sessions.binding import DeviceArray
from asr_runtime.models.loading.export import compare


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


@pytest.mark.parametrize("target", ["portable", "static", "cuda"])
@pytest.mark.parametrize(
    ("name", "precision"),
    [
        *itertools.product(("whisper-tiny", "random-moonshine"), ("float16", "mixed")),
        ("moonshine", "float16"),  # Only real weights have the outliers that could overflow.
    ],
)
def test_half_precisions_stay_near_float32(load, sample, name, target, precision):
    tokens, expected = load(name, "cpu").logits(sample)
    model = load.__wrapped__(name, target, precision)
    assert model.engine.graphs.decoder_step.inputs["past_key_self_0"].dtype == "float16"
    passed, report = compare(expected, model.logits(sample, tokens)[1], precision)
    assert passed, report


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


@pytest.mark.parametrize("name", ["whisper-tiny", "random-moonshine"])
@pytest.mark.parametrize("precision", ["float32", "float16", "mixed"])
def test_static_graphs_are_fixed_and_fit_one_coreml_partition(graphs, name, precision):
    paths = sorted(graphs(name, "static", precision)["model"].glob("*.onnx"))
    assert len(paths) == 4
    for path in paths:
        onnx.checker.check_model(path, full_check=True)
        if name != "whisper-tiny" and path.stem == "encoder":  # It cannot be padded.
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
    recognizer, sizes, read = Recognizer(**graphs("whisper-tiny", "cuda")), [], DeviceArray.read
    monkeypatch.setattr(
        DeviceArray, "read", lambda self: sizes.append(self.shape[-1]) or read(self)
    )
    assert {words(r) for r in recognizer.transcribe_many([sample] * 6, language="en")} == {
        SAMPLE_WORDS
    }
    assert sizes.count(51_904) == 6, "the logits come back for each span's first token alone"
    assert model_of(recognizer).engine.batch_pool.idle
