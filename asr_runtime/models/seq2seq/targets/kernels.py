"""The `kernels` target: the `cpu` target's caches, with our own operators."""

from asr_runtime.engine.graph.kernels import KernelLayers
from asr_runtime.models.seq2seq.targets.cpu import CpuLayers


class KernelDecoder(KernelLayers, CpuLayers):
    pass
