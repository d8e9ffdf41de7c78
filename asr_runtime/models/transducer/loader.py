"""Writes and opens the graphs of any transducer family."""

from collections.abc import Sequence
from pathlib import Path

from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.models.transducer.engines import TransducerEngine
from asr_runtime.models.transducer.family import TransducerFamily
from asr_runtime.models.transducer.model import TransducerModel
from asr_runtime.models.transducer.nemo import NemoEngine
from asr_runtime.store.weights import Weights


class TransducerLoader:
    # Its encoder has no fixed shape.
    targets: Sequence[str] = ("kernels", "cpu", "portable", "cuda")

    def __init__(self, family: TransducerFamily) -> None:
        self.family = family

    def write_graphs(self, weights: Weights, folder: Path, target: str, precision: str) -> None:
        from asr_runtime.models.transducer.targets import write_graphs  # onnx is slow to import.

        write_graphs(self.family, weights, folder, target, precision)

    def calibrate(self, folder: Path, target: str, *, is_tuned: bool) -> None:
        """It takes no shortcuts."""

    def load_bundle(self, folder: Path, target: str, placement: Placement) -> TransducerModel:
        return TransducerModel(self.family, TransducerEngine(folder, placement), placement)

    def load_foreign(self, files: Sequence[Path], placement: Placement) -> TransducerModel:
        return TransducerModel(self.family, NemoEngine(files, self.family, placement), placement)
