"""Writes and opens the graphs of any encoder-decoder family."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.limits import default_threads
from asr_runtime.errors import DamagedFile, ModelError
from asr_runtime.models.seq2seq.engines import ENGINES
from asr_runtime.models.seq2seq.engines.foreign import load_foreign
from asr_runtime.models.seq2seq.family import Seq2SeqFamily
from asr_runtime.models.seq2seq.folding_check import choose_folding
from asr_runtime.models.seq2seq.model import Seq2SeqModel
from asr_runtime.store.attention import read_attention, write_attention
from asr_runtime.store.weights import Weights


class Seq2SeqLoader:
    targets: Sequence[str] = tuple(ENGINES)

    def __init__(self, family: Seq2SeqFamily) -> None:
        self.family = family

    def write_graphs(self, weights: Weights, folder: Path, target: str, precision: str) -> None:
        from asr_runtime.models.seq2seq.targets import write_graphs  # onnx is slow to import.

        family = self.family
        write_graphs(
            family.encoder,
            family.decoder,
            family,
            weights,
            folder,
            target=target,
            precision=precision,
        )

    def calibrate(self, folder: Path, target: str, *, is_tuned: bool) -> None:
        if not (self.family.foldings and ENGINES[target].folds):
            return
        try:
            model = self.load_bundle(folder, target, Placement(default_threads(), "cpu"))
        except DamagedFile as error:  # They are newly written, so no download would mend them.
            raise ModelError(str(error)) from error
        with model.encode(np.zeros(1, np.float32), exact=True) as silence:
            alignment = silence.decoder.advance([[self.family.start_token]]).alignment
            if alignment is None or not np.isfinite(attention := alignment[0].copy()).all():
                return
        self.family.set_up_folding(attention, None)
        write_attention(folder, attention, None if is_tuned else choose_folding(model))

    def load_bundle(self, folder: Path, target: str, placement: Placement) -> Seq2SeqModel:
        self.family.set_up_folding(*read_attention(folder))
        return Seq2SeqModel(self.family, ENGINES[target](folder, self.family, placement), placement)

    def load_foreign(self, files: Sequence[Path], placement: Placement) -> Seq2SeqModel:
        return Seq2SeqModel(self.family, load_foreign(files, self.family, placement), placement)
