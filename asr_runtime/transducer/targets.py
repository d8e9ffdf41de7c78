"""Writes a transducer's graphs for one target."""

from pathlib import Path

import numpy as np

from asr_runtime.graph.conformer import ConformerLayers, FusedConformer
from asr_runtime.graph.fused import project_by_block
from asr_runtime.graph.layers import Affine
from asr_runtime.graph.writer import Shape, Value, writing
from asr_runtime.store.weights import Weights
from asr_runtime.transducer.family import TransducerFamily


class StepLayers(ConformerLayers):
    """For the prediction and joint networks, whose activations are [rows, width]."""

    def lstm(self, x: Value, name: str, layers: int, width: int) -> Value:
        """One step. Each row's state is the hidden and cell values of each layer in turn."""
        op = self.graph.op
        shape: Shape = ["rows", 2 * layers, width]
        past, present = self.floats("past_state", shape), []
        for layer in range(layers):
            weights = [self.weights[f"{name}.weight_{part}_l{layer}"] for part in ("ih", "hh")]
            biases = [self.weights[f"{name}.bias_{part}_l{layer}"] for part in ("ih", "hh")]
            hidden, cell = past.take(2 * layer, axis=1), past.take(2 * layer + 1, axis=1)
            gates = Affine(np.concatenate(weights, axis=1), biases[0] + biases[1])
            joined = self.project(op("Concat", x, hidden, axis=1), gates)
            add, keep, new, show = self.graph.op_with_outputs(
                4, "Split", joined, axis=1, num_outputs=4
            )
            cell = op("Sigmoid", keep) * cell + op("Sigmoid", add) * self.tanh(new)
            x = op("Sigmoid", show) * self.tanh(cell)
            present += [x.unsqueeze(1), cell.unsqueeze(1)]
        self.output("present_state", op("Concat", *present, axis=1), shape)
        return x

    def project(self, x: Value, layer: Affine) -> Value:
        """Each row is rounded by itself, so that a beam's hypotheses do not disturb each other."""
        return self.project_by_row(x, layer)


class CpuStepLayers(StepLayers):
    def project(self, x: Value, layer: Affine) -> Value:
        return project_by_block(x, layer) if self.quantized else super().project(x, layer)


TARGETS: dict[str, tuple[type[ConformerLayers], type[StepLayers]]] = {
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
    if not family.is_ctc:
        with writing(folder, "decoder_step") as graph:
            nn = step(graph, weights, precision)
            scores = family.vocabulary_size + len(family.durations)
            nn.output("logits", family.decoder(nn), ["rows", scores])
