"""Choosing among another exporter's files, and checking our own."""

from types import SimpleNamespace

import pytest

from asr_runtime import AsrError
from asr_runtime.store import hub
from asr_runtime.store.bundle import Manifest, check_bundle, write_manifest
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


@pytest.mark.parametrize("name", ["encoder.onnx", "encoder.onnx.data", "host.safetensors", "a.bin"])
def test_every_file_of_a_bundle_but_its_texts_has_a_checksum(tmp_path, monkeypatch, name):
    monkeypatch.setenv("ASR_RUNTIME_CACHE", str(tmp_path / "cache"))
    (bundle := tmp_path / "bundle").mkdir()
    texts = ("config.json", "LICENSE")
    for file in ("encoder.onnx", name, *texts):
        (bundle / file).write_bytes(b"as written")
    write_manifest(bundle, Manifest("static", "float32", "a/b", None, None, ()))
    for file in texts:
        (bundle / file).write_bytes(b"edited")
    check_bundle(bundle)
    (bundle / name).write_bytes(b"as wrItten")
    with pytest.raises(AsrError, match=f"{name} is damaged.*checksum"):
        check_bundle(bundle)


def test_xets_two_counts_make_one_progress_that_only_grows(monkeypatch):
    from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

    shown = []
    monkeypatch.setattr(hub, "WATCHERS", [lambda *both: shown.append(both)])
    names = {"reconstruction_desc": "", "log_level": 0, "tqdm_class": hub._Progress}
    with XetDownloadProgressReporter(total=100e6, **names) as reporter:
        for received, written in ((30e6, 0), (60e6, 20e6), (80e6, 50e6), (80e6, 100e6)):
            counts = {"total_transfer_bytes_completed": received, "total_bytes_completed": written}
            rates = {"total_transfer_bytes_completion_rate": 1, "total_bytes_completion_rate": 1}
            reporter.update_progress(SimpleNamespace(total_bytes=100e6, **counts, **rates))
    assert shown == sorted(shown)
    assert sorted({*shown}) == [(done * 1e6, 100e6) for done in (30, 60, 80, 100)]
