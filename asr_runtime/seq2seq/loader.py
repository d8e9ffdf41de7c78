"""Writes and opens the graphs of any encoder-decoder family."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from asr_runtime.errors import DamagedFile, ModelError
from asr_runtime.seq2seq.engines import ENGINES
from asr_runtime.seq2seq.engines.foreign import load_foreign
from asr_runtime.seq2seq.family import Seq2SeqFamily
from asr_runtime.seq2seq.model import Seq2SeqModel
from asr_runtime.sessions.devices import ONE_THREAD, Placement
from asr_runtime.store.attention import write_attention
from asr_runtime.store.weights import Weights


class Seq2SeqLoader:
    targets: Sequence[str] = tuple(ENGINES)

    def __init__(self, family: Seq2SeqFamily) -> None:
        self.family = family

    def write_graphs(self, weights: Weights, folder: Path, target: str, precision: str) -> None:
        from asr_runtime.seq2seq.targets import write_graphs  # onnx is slow to import.

        write_graphs(self.family, weights, folder, target=target, precision=precision)
        if self.family.folds_around_sinks and ENGINES[target].folds:
            self._measure_attention(folder, target)

    def load_bundle(self, folder: Path, target: str, placement: Placement) -> Seq2SeqModel:
        open_engine = partial(ENGINES[target], folder, self.family)
        return Seq2SeqModel(self.family, folder, open_engine, placement)

    def load_foreign(self, files: Sequence[Path], placement: Placement) -> Seq2SeqModel:
        open_engine = partial(load_foreign, files, self.family)
        return Seq2SeqModel(self.family, files[0].parent, open_engine, placement)

    def _measure_attention(self, folder: Path, target: str) -> None:
        try:
            model = self.load_bundle(folder, target, ONE_THREAD)
        except DamagedFile as error:  # They are newly written, so no download would mend them.
            raise ModelError(str(error)) from error
        with model.encode(np.zeros(1, np.float32), exact=True) as silence:
            attention = silence.decoder.advance([[self.family.start_token]]).alignment
        if attention is not None and np.isfinite(attention).all():
            write_attention(folder, attention[0])
