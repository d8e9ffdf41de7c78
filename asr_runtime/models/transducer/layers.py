"""The layer functions of a transducer's prediction and joint networks."""

import numpy as np

from asr_runtime.engine.graph.conformer import ConformerLayers
from asr_runtime.engine.graph.fused import project_by_block
from asr_runtime.engine.graph.kernels import KernelLayers
from asr_runtime.engine.graph.layers import Affine
from asr_runtime.engine.graph.writer import Shape, Value


class StepLayers(ConformerLayers):
    """Their activations are [rows, width]."""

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


class KernelStepLayers(KernelLayers, StepLayers):
    bits = 8
