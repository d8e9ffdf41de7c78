"""Rounds weights and lays them out as the kernels read them. `kernels/product.h` has the layout."""

import numpy as np

from asr_runtime.engine.graph.quantize import SEVEN_BITS
from asr_runtime.support.tensors import Array, Floats

PANEL, STRIP = 16, 64  # In outputs.
STEP_BYTES, BLOCK_BYTES, INPUT_MULTIPLE = 4, 128, 16
OFFSET = 64  # The instructions take one side unsigned.
# Of the weights in half of a block, so that their sum fits in 16 bits. See `kernels/rounding.c`.
LONGEST_HALF = 160.0
WORD_LIMIT = 2047


def padded(array: Array, multiple: int, axis: int = 0) -> Array:
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % multiple)
    return np.pad(array, widths) if widths[axis][1] else array


def byte_panels(weight: Floats) -> tuple[Array, Floats]:
    """From [outputs, inputs] to [panels, steps, 16, 4], with a scale for each padded output."""
    outputs, inputs = weight.shape
    shape = (-(-outputs // STRIP) * STRIP, -(-inputs // INPUT_MULTIPLE) * INPUT_MULTIPLE)
    levels, scales = np.full(shape, OFFSET, np.uint8), np.ones(shape[0], np.float32)
    for first in range(0, outputs, STRIP):  # A strip at a time stays in the processor's cache.
        rows = slice(first, min(first + STRIP, outputs))
        scales[rows] = _byte_scales(weight[rows])
        levels[rows, :inputs] = np.rint(weight[rows] / scales[rows, None]) + OFFSET
    return _in_panels(levels).view(np.uint8).reshape(len(levels) // PANEL, -1, PANEL, 4), scales


def word_panels(vectors: Floats) -> tuple[Array, Floats]:
    """From [outputs, inputs] to [panels, steps, 32], with a scale for each output."""
    scales = _usable(np.abs(vectors).max(axis=1) / WORD_LIMIT)
    return _in_panels(np.rint(vectors / scales[:, None]).astype(np.int16)).view(np.int16), scales


def with_gates_beside_values(array: Floats) -> Floats:
    """A GLU's outputs, so that each strip has some values and then their gates."""
    halves = [padded(half, STRIP // 2) for half in np.split(array, 2)]
    by_strip = [half.reshape(-1, STRIP // 2, *array.shape[1:]) for half in halves]
    return np.concatenate(by_strip, axis=1).reshape(-1, *array.shape[1:])


def _byte_scales(weight: Floats) -> Floats:
    peaks = _usable(np.abs(weight).max(axis=1))
    squares = np.square(padded(weight, BLOCK_BYTES, axis=1) / peaks[:, None])
    by_step = squares.reshape(len(weight), -1, BLOCK_BYTES // STEP_BYTES, STEP_BYTES)
    halves = np.einsum("obsi->obi", by_step).reshape(len(weight), -1, 2).sum(axis=2)
    scales: Floats = peaks * np.maximum(np.sqrt(halves.max(axis=1)) / LONGEST_HALF, 1 / SEVEN_BITS)
    return scales


def _usable(scales: Floats) -> Floats:
    return np.maximum(scales, np.float32(1e-30))


def _in_panels(levels: Array) -> Array:
    """With a step's four bytes as one element."""
    steps = np.ascontiguousarray(levels).view(np.uint32).reshape(len(levels) // PANEL, PANEL, -1)
    return np.ascontiguousarray(steps.transpose(0, 2, 1))
