"""Writes a CTC model's graph for one target."""

from pathlib import Path

from asr_runtime.engine.graph.conformer import ConformerLayers, FusedConformer
from asr_runtime.engine.graph.kernel_conformer import KernelConformer
from asr_runtime.engine.graph.static_conformer import StaticConformer
from asr_runtime.engine.graph.writer import writing
from asr_runtime.models.ctc.family import CtcFamily
from asr_runtime.store.weights import Weights

TARGETS: dict[str, type[ConformerLayers]] = {
    "kernels": KernelConformer,
    "cpu": FusedConformer,
    "portable": ConformerLayers,
    "cuda": FusedConformer,
    "static": StaticConformer,
}


def write_graph(
    family: CtcFamily, weights: Weights, folder: Path, target: str, precision: str
) -> None:
    sizes = {}
    if target == "static" and (window := family.fixed_window):
        frames = window.feature_frames // window.subsampling
        sizes = {"feature_frames": window.feature_frames, "frames": frames}
    with writing(folder, "encoder", sizes) as graph:
        nn = TARGETS[target](graph, weights, precision)
        nn.output("encoder_frames", family.encoder(nn), [1, "frames", family.vocabulary_size])
