"""A voice as a vector, by a network such as CAM++ that takes Kaldi's filter banks."""

from pathlib import Path

import kaldi_native_fbank
import numpy as np

from asr_runtime.errors import ModelError
from asr_runtime.sessions.devices import ONE_THREAD
from asr_runtime.sessions.session import Session
from asr_runtime.tensors import SAMPLE_RATE, Floats

BANDS = 80


class Embedder:
    def __init__(self, graph: Path) -> None:
        self._session = session = Session(graph, ONE_THREAD, spins=False)
        inputs, outputs = [*session.inputs.values()], [*session.outputs.values()]
        if [port.dims[2:] for port in inputs] != [(BANDS,)] or len(outputs[-1].dims) != 2:
            raise ModelError(
                f"{graph} is no speaker embedding model; it must take [batch, frames, {BANDS}] "
                "filter banks and give one vector, as 3D-Speaker's and WeSpeaker's do"
            )

    def __call__(self, samples: Floats) -> Floats:
        """Of length 1."""
        features = _filter_banks(samples)
        (name,) = self._session.inputs
        vector: Floats = self._session.run({name: (features - features.mean(axis=0))[None]})[-1][0]
        if not 0 < (length := np.linalg.norm(vector)) < np.inf:
            raise ModelError(f"{self._session.name} gives no usable vector; it may be damaged")
        return vector / length


def _filter_banks(samples: Floats) -> Floats:
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = BANDS
    banks = kaldi_native_fbank.OnlineFbank(options)
    banks.accept_waveform(SAMPLE_RATE, samples.tolist())
    banks.input_finished()
    return np.stack([banks.get_frame(index) for index in range(banks.num_frames_ready)])
