"""Writes Silero VAD as one graph over a whole sequence, from its weights in ggml's format.

The usual runtime takes one frame a call, which is several times slower. The network's
first layer is a Fourier transform, which is left to the caller: an FFT is far cheaper.
"""

import math
import struct

import numpy as np

from asr_runtime.engine.graph.writer import Graph, Shape
from asr_runtime.store.voice_detector import voice_detector_weights
from asr_runtime.support.tensors import Floats

SPECTRA = 4  # For each frame.
BINS = 129
STRIDES = (1, 2, 2, 1)
STATE_SIZE = 128
FIRST_TENSOR_OFFSET = 0x6A  # The ggml header before it only repeats the layers' sizes.


def silero_graph() -> bytes:
    weights = _read_ggml(voice_detector_weights().read_bytes())
    graph = Graph("silero")
    x = graph.input("spectra", np.float32, ["frames", "rows", SPECTRA * BINS])
    state_shape: Shape = [1, "rows", STATE_SIZE]
    state = [graph.input(name, np.float32, state_shape) for name in ("hidden", "cell")]

    length = SPECTRA
    for layer, stride in enumerate(STRIDES):
        name = f"encoder.{layer}.reparam_conv"
        matrix = _as_matrix(weights[f"{name}.weight"], length, stride)
        length = math.ceil(length / stride)
        x = graph.op("Relu", x @ matrix + np.tile(weights[f"{name}.bias"], length))

    def gates(name: str) -> Floats:  # PyTorch orders them i, f, c, o, and ONNX i, o, f, c.
        parts = np.split(weights[f"decoder.rnn.{name}"], 4)
        return np.concatenate([parts[index] for index in (0, 3, 1, 2)])[None]

    bias = np.concatenate([gates("bias_ih"), gates("bias_hh")], axis=1)
    inputs = (x, gates("weight_ih"), gates("weight_hh"), bias, None, *state)
    x, hidden, cell = graph.op_with_outputs(3, "LSTM", *inputs, hidden_size=STATE_SIZE)
    x = graph.op("Relu", x).reshape(0, -1, STATE_SIZE) @ weights["decoder.decoder.2.weight"].ravel()
    speech = graph.op("Sigmoid", x + weights["decoder.decoder.2.bias"].ravel())
    graph.output("speech", speech, np.float32, ["frames", "rows"])
    graph.output("next_hidden", hidden, np.float32, state_shape)
    graph.output("next_cell", cell, np.float32, state_shape)
    return graph.serialise()


def _as_matrix(kernel: Floats, length: int, stride: int) -> Floats:
    """A padded convolution of width 3 over so few steps is fastest as one dense layer."""
    outputs, inputs, width = kernel.shape
    centres = range(0, length, stride)
    matrix = np.zeros((length + 2, inputs, len(centres), outputs), np.float32)
    for index, centre in enumerate(centres):
        matrix[centre : centre + width, :, index] = kernel.T
    return matrix[1:-1].reshape(length * inputs, -1)


def _read_ggml(data: bytes) -> dict[str, Floats]:
    tensors = {}
    offset = FIRST_TENSOR_OFFSET
    while offset < len(data):
        rank, name_length, is_half = struct.unpack_from("<3i", data, offset)
        *sizes, name = struct.unpack_from(f"<{rank}i{name_length}s", data, offset + 12)
        offset += 12 + 4 * rank + name_length
        values = np.frombuffer(data, "<f2" if is_half else "<f4", math.prod(sizes), offset)
        tensors[name.decode().removeprefix("_model.")] = np.float32(values).reshape(sizes[::-1])
        offset += values.nbytes
    return tensors
