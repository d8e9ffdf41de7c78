"""Choosing among another exporter's files."""

import pytest

from asr_runtime import AsrError
from asr_runtime.store.foreign import choose_graphs
from asr_runtime.store.names import resolve


@pytest.mark.parametrize(
    ("names", "precision", "chosen"),
    [
        ("encoder decoder encoder_fp16 decoder_fp16", "float16", "encoder_fp16 decoder_fp16"),
        ("encoder_fp16_mixed decoder_fp16_mixed", "mixed", "encoder_fp16_mixed decoder_fp16_mixed"),
        ("encoder_model decoder_model_merged_q4", "auto", "encoder_model decoder_model_merged_q4"),
        ("encoder_model_int8 decoder_model_merged_int8 decoder_model", "auto", None),
        ("tiny-encoder.int8 tiny-decoder.int8", "int8", None),
    ],
)
def test_files_are_matched_by_name(names, precision, chosen):
    files = [f"onnx/{name}.onnx" for name in names.split()]
    expected = [f"onnx/{name}.onnx" for name in chosen.split()] if chosen else files[:2]
    assert choose_graphs(files, precision, "there") == expected


def test_graphs_of_two_models_are_never_paired():
    with pytest.raises(AsrError, match="several models"):
        choose_graphs(["a-encoder.onnx", "a-decoder.onnx", "b-encoder.onnx"], "auto", "there")
    with pytest.raises(AsrError, match="has no decoder"):
        choose_graphs(["encoder_model.onnx", "onnx/decoder_model_merged.onnx"], "auto", "there")


def test_nemos_files_are_matched_beside_its_front_end():
    names = [
        f"{role}-model{kind}.onnx"
        for kind in ("", ".int8")
        for role in ("encoder", "decoder_joint")
    ]
    assert choose_graphs([*names, "nemo128.onnx"], "auto", "there") == names[:2]
    assert choose_graphs([*names, "nemo128.onnx"], "int8", "there") == names[2:]
    assert choose_graphs(names[2:], "auto", "there") == names[2:]


def test_parakeet_is_short_for_version_3():
    assert (
        resolve("Parakeet")
        == resolve("parakeet-tdt-0.6b-v3")
        == resolve("nvidia/parakeet-tdt-0.6b-v3")
    )
    with pytest.raises(AsrError, match="did you mean 'parakeet'"):
        resolve("parakeat")
