"""Writes and opens the graphs of a streaming encoder-decoder, and checks its int8 as it does."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from asr_runtime.audio.reading.load import SAMPLE, load_audio
from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.limits import default_threads
from asr_runtime.errors import ModelError
from asr_runtime.models.seq2seq.engines import ENGINES
from asr_runtime.models.seq2seq.family import StreamingFamily
from asr_runtime.models.seq2seq.loader import Seq2SeqLoader
from asr_runtime.models.seq2seq.streaming import StreamingSeq2SeqModel
from asr_runtime.store.weights import Weights
from asr_runtime.support.tensors import Floats, divergences

# The precisions of the block encoder and of the rest, the quickest first.
INT8_RECIPES = (("int8", "int8"), ("float32", "int8"))
EXACT = ("float32", "float32")
MOST_DIVERGENCE = 0.02

log = logging.getLogger(__name__)


class StreamingLoader(Seq2SeqLoader):
    family: StreamingFamily
    # The kernels are only int8, and its recipes also need float32.
    targets: Sequence[str] = tuple(target for target in ENGINES if target != "kernels")

    def write_graphs(self, weights: Weights, folder: Path, target: str, precision: str) -> None:
        """No int8 recipe has been tried on its real weights, so each must prove itself."""
        write = partial(self._write, weights, folder, target)
        if precision != "int8":
            return write(precision, precision)
        write(*EXACT)
        tokens, expected = self._logits(folder, target, None)
        for recipe in (*INT8_RECIPES, EXACT):
            write(*recipe)
            _, found = self._logits(folder, target, tokens)
            if divergences(expected, found).mean() <= MOST_DIVERGENCE:
                break
        if recipe != INT8_RECIPES[0]:
            part = "all of it" if recipe == EXACT else "its encoder"
            log.warning(
                "int8 is too rough for %s, so %s stays in float32", self.family.info.name, part
            )
        return None

    def load_bundle(self, folder: Path, target: str, placement: Placement) -> StreamingSeq2SeqModel:
        engine = ENGINES[target](folder, self.family, placement)
        return StreamingSeq2SeqModel(self.family, folder, engine, placement)

    def load_foreign(self, files: Sequence[Path], placement: Placement) -> StreamingSeq2SeqModel:
        name = self.family.info.family
        raise ModelError(f"other exporters' graphs of {name} cannot be run; use its checkpoint")

    def _write(self, weights: Weights, folder: Path, target: str, blocks: str, rest: str) -> None:
        from asr_runtime.engine.graph.stateful import StatefulLayers  # onnx is slow to import.
        from asr_runtime.engine.graph.writer import writing

        with writing(folder, "encoder_block") as graph:
            nn = StatefulLayers(graph, weights, blocks)
            frames = self.family.block_encoder(nn)
            nn.output("encoded_frames", frames, [1, "frames", self.family.encoder_width])
        super().write_graphs(weights, folder, target, rest)

    def _logits(
        self, folder: Path, target: str, tokens: Sequence[int] | None
    ) -> tuple[Sequence[int], Floats]:
        model = self.load_bundle(folder, target, Placement(default_threads()))
        return model.logits(load_audio(SAMPLE), tokens)
