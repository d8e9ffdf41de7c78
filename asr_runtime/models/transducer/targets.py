"""Writes a transducer's graphs for one target."""

from pathlib import Path

from asr_runtime.engine.graph.conformer import ConformerLayers, FusedConformer
from asr_runtime.engine.graph.kernel_conformer import KernelConformerForClips
from asr_runtime.engine.graph.writer import writing
from asr_runtime.models.transducer.family import TransducerFamily
from asr_runtime.models.transducer.layers import CpuStepLayers, KernelStepLayers, StepLayers
from asr_runtime.store.weights import Weights

TARGETS: dict[str, tuple[type[ConformerLayers], type[StepLayers]]] = {
    "kernels": (KernelConformerForClips, KernelStepLayers),
    "cpu": (FusedConformer, CpuStepLayers),
    "portable": (ConformerLayers, StepLayers),
    "cuda": (FusedConformer, StepLayers),
}


def write_graphs(
    family: TransducerFamily, weights: Weights, folder: Path, target: str, precision: str
) -> None:
    encoder, step = TARGETS[target]
    with writing(folder, "encoder") as graph:
        nn = encoder(graph, weights, precision)
        nn.output("encoder_frames", family.encoder(nn), [1, "frames", family.frame_width])
    with writing(folder, "decoder_step") as graph:
        nn = step(graph, weights, precision)
        scores = family.vocabulary_size + len(family.durations)
        nn.output("logits", family.decoder(nn), ["rows", scores])
