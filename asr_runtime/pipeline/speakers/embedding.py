"""A voice as a vector, by a network such as CAM++ that takes Kaldi's filter banks."""

from pathlib import Path
from typing import NamedTuple

import kaldi_native_fbank
import numpy as np

from asr_runtime.engine.sessions.devices import ONE_THREAD
from asr_runtime.engine.sessions.session import VERSION, Session
from asr_runtime.errors import ModelError
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

BANDS = 80
FIRST_RIGHT_POOLING = (1, 29)  # Of onnxruntime.


class Features(NamedTuple):
    window: str
    full_scale: float
    ports: tuple[str, str]  # Its makers' own exports have no metadata, and are known by these.


FRAMEWORKS = {
    "3d-speaker": Features("povey", 1.0, ("feature", "embedding")),
    "wespeaker": Features("hamming", 32768.0, ("feats", "embs")),
}


class Embedder:
    def __init__(self, graph: Path) -> None:
        self._graph, self._session = graph, Session(graph, ONE_THREAD, spins=False)
        self._features = _features_for(self._session)
        if VERSION < FIRST_RIGHT_POOLING:
            self._session = Session(_with_right_pooling(graph), ONE_THREAD, spins=False)

    def __call__(self, samples: Floats) -> Floats:
        """Of length 1."""
        banks = _filter_banks(samples, self._features)
        (name,) = self._session.inputs
        vector: Floats = self._session.run({name: (banks - banks.mean(axis=0))[None]})[-1][0]
        if not 0 < (length := np.linalg.norm(vector)) < np.inf:
            raise ModelError(f"{self._graph} gives no usable vector; it may be damaged")
        return vector / length


def _features_for(session: Session) -> Features:
    """A model that is given another's features still gives vectors, so it must not be guessed."""
    inputs, outputs = [*session.inputs.values()], [*session.outputs.values()]
    if [port.dims[2:] for port in inputs] != [(BANDS,)] or len(outputs[-1].dims) != 2:
        raise ModelError(
            f"{session.name} is no speaker embedding model; it must take [batch, frames, {BANDS}] "
            "filter banks and give one vector, as 3D-Speaker's and WeSpeaker's do"
        )
    metadata = session.native.get_modelmeta().custom_metadata_map
    ports = (*session.inputs, *session.outputs)
    usual = next((name for name, each in FRAMEWORKS.items() if each.ports == ports), "")
    if not (features := FRAMEWORKS.get(metadata.get("framework", usual).lower())):
        raise ModelError(
            f"{session.name} does not say which features it takes; set 'framework' in its "
            f"metadata to {' or '.join(FRAMEWORKS)}, or use sherpa-onnx's export of it"
        )
    if (rate := metadata.get("sample_rate", str(SAMPLE_RATE))) != str(SAMPLE_RATE):
        raise ModelError(f"{session.name} is for {rate:.10} Hz; use a model for {SAMPLE_RATE} Hz")
    return features


def _with_right_pooling(graph: Path) -> bytes:
    """Older versions count what a last, partial window lacks as padding, which it is not."""
    import onnx

    model = onnx.load(graph)
    for node in (node for node in model.graph.node if node.op_type == "AveragePool"):
        attributes = {attribute.name: attribute for attribute in node.attribute}
        is_padded = "pads" in attributes and any(attributes["pads"].ints)
        if "count_include_pad" in attributes and not is_padded:
            attributes["count_include_pad"].i = 0
    return bytes(model.SerializeToString())


def _filter_banks(samples: Floats, features: Features) -> Floats:
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.window_type = features.window
    options.mel_opts.num_bins = BANDS
    banks = kaldi_native_fbank.OnlineFbank(options)
    banks.accept_waveform(SAMPLE_RATE, (samples * features.full_scale).tolist())
    banks.input_finished()
    return np.stack([banks.get_frame(index) for index in range(banks.num_frames_ready)])
