"""Writes and opens the graph of any CTC family."""

from collections.abc import Sequence
from pathlib import Path

from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.errors import ModelError
from asr_runtime.models.ctc.family import CtcFamily
from asr_runtime.models.ctc.model import CtcModel
from asr_runtime.store.weights import Weights


class CtcLoader:
    def __init__(self, family: CtcFamily) -> None:
        self.family = family
        static = ["static"] if family.fixed_window else []
        self.targets: Sequence[str] = ("kernels", "cpu", "portable", "cuda", *static)

    def write_graphs(self, weights: Weights, folder: Path, target: str, precision: str) -> None:
        from asr_runtime.models.ctc.targets import write_graph  # onnx is slow to import.

        write_graph(self.family, weights, folder, target, precision)

    def calibrate(self, folder: Path, target: str, *, is_tuned: bool) -> None:
        """It takes no shortcuts."""

    def load_bundle(self, folder: Path, target: str, placement: Placement) -> CtcModel:
        return CtcModel(self.family, folder, placement)

    def load_foreign(self, files: Sequence[Path], placement: Placement) -> CtcModel:
        raise ModelError(
            f"other exporters' graphs of {self.family.info.name} cannot be run; use its checkpoint"
        )
