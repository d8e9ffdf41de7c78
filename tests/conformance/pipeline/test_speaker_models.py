"""Each kind of embedding model gets its makers' features, on any onnxruntime that is allowed."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers.audio import RATE
from helpers.needs import speaker_model
from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

from asr_runtime import AsrError
from asr_runtime.engine.sessions.devices import ONE_THREAD
from asr_runtime.engine.sessions.session import Session
from asr_runtime.pipeline.speakers.embedding import Embedder


def banks(samples, window, full_scale):
    filters = mel_filter_bank(257, 80, 20, 8000, RATE, None, "kaldi", True)
    settings = {"fft_length": 512, "power": 2.0, "center": False, "preemphasis": 0.97}
    settings |= {"mel_filters": filters, "mel_floor": 1.1920929e-07, "remove_dc_offset": True}
    taper = window_function(400, window, periodic=False)
    values = spectrogram(samples * full_scale, taper, 400, 160, log_mel="log", **settings).T
    return (values - values.mean(axis=0)).astype(np.float32)


def graph(folder, ports, body="Flatten({})", **metadata):
    """By default it gives its features back."""
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> g (float[N, T, 80] '
        f"{ports[0]}) => (float[N, D] {ports[1]}) {{ {ports[1]} = {body.format(ports[0])} }}"
    )
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, folder / "voices.onnx")
    return folder / "voices.onnx"


@pytest.mark.parametrize(
    ("ports", "metadata", "features"),
    [
        (("x", "y"), {"framework": "3d-speaker"}, ("povey", 1)),
        (("feature", "embedding"), {}, ("povey", 1)),
        (("x", "y"), {"framework": "wespeaker", "sample_rate": "16000"}, ("hamming", 2**15)),
        (("feats", "embs"), {}, ("hamming", 2**15)),
    ],
)
def test_the_features_follow_the_graph(tmp_path, sample, ports, metadata, features):
    faint = sample / 100  # The scale shows only where a band reaches the floor.
    wanted = banks(faint, *features).ravel()
    found = Embedder(graph(tmp_path, ports, **metadata))(faint)
    assert found @ wanted / np.linalg.norm(wanted) > 0.9999


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({}, "does not say which features"),
        ({"framework": "nemo"}, "does not say which features"),
        ({"framework": "wespeaker", "sample_rate": "8000"}, "is for 8000 Hz"),
    ],
)
def test_a_model_whose_features_are_unknown_is_refused(tmp_path, metadata, message):
    with pytest.raises(AsrError, match=message):
        Embedder(graph(tmp_path, ("x", "y"), **metadata))


def test_a_last_window_that_is_not_full_is_pooled_by_its_own_length(sample):
    """CAM++ pools by 100 frames, so a phrase of a second or so is all in such a window."""
    model, samples = onnx.load(speaker_model()), sample[:RATE]
    for node in model.graph.node:
        if node.op_type == "AveragePool":  # With one window, that is the plain mean.
            node.op_type = "GlobalAveragePool"
            del node.attribute[:]
    (wanted,) = Session(model.SerializeToString(), ONE_THREAD).run(
        {"x": banks(samples, "povey", 1)[None]}
    )[0]
    assert Embedder(Path(speaker_model()))(samples) @ wanted / np.linalg.norm(wanted) > 0.999
