"""Rounds weights and lays them out as the kernels read them. `kernels/product.h` has the layout."""

import numpy as np

from asr_runtime.engine.graph.quantize import EIGHT_BITS, SEVEN_BITS
from asr_runtime.support.tensors import Array, Floats

PANEL, STRIP = 16, 64  # In outputs.
STEP_BYTES, BLOCK_BYTES, INPUT_MULTIPLE = 4, 128, 16
OFFSET = 64  # The instructions take one side unsigned.
# Of the weights in half of a block, so that their sum fits in 16 bits. See `kernels/rounding.c`.
LONGEST_HALF = 160.0
WORD_LIMIT = 2047
LEAST_PEAK = 1e-30


def padded(array: Array, multiple: int, axis: int = 0) -> Array:
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % multiple)
    return np.pad(array, widths) if widths[axis][1] else array


def byte_panels(weight: Floats, *, precise: bool) -> tuple[Array, Floats]:
    """From [outputs, inputs] to [panels, steps, 16, a step's inputs], and each output's scale.

    They have 7 bits and an offset, or with `precise` 8 and a sign.
    """
    outputs, inputs = weight.shape
    shape = (outputs + -outputs % STRIP, inputs + -inputs % INPUT_MULTIPLE)
    offset, step = (0, np.uint16) if precise else (OFFSET, np.uint32)
    levels, scales = np.full(shape, offset, np.int8), np.ones(shape[0], np.float32)
    for first in range(0, outputs, STRIP):  # A strip at a time stays in the processor's cache.
        rows = slice(first, min(first + STRIP, outputs))
        peaks = _peaks(weight[rows])
        scales[rows] = peaks / (EIGHT_BITS if precise else _limits(weight[rows] / peaks[:, None]))
        levels[rows, :inputs] = np.rint(weight[rows] / scales[rows, None]) + offset
    return _in_panels(levels.view(step))[..., None].view(np.uint8), scales


def word_panels(vectors: Floats) -> tuple[Array, Floats]:
    """From [outputs, inputs] to [panels, steps, 32], with a scale for each output."""
    scales = _peaks(vectors) / WORD_LIMIT
    levels = np.rint(vectors / scales[:, None]).astype(np.int16, order="C")
    return _in_panels(levels.view(np.uint32)).view(np.int16), scales


def with_gates_beside_values(array: Floats) -> Floats:
    """A GLU's outputs, so that each strip has some values and then their gates."""
    halves = [padded(half, STRIP // 2) for half in np.split(array, 2)]
    by_strip = [half.reshape(-1, STRIP // 2, *array.shape[1:]) for half in halves]
    return np.concatenate(by_strip, axis=1).reshape(-1, *array.shape[1:])


def _peaks(weight: Floats) -> Floats:
    peaks: Floats = np.maximum(np.abs(weight).max(axis=1), np.float32(LEAST_PEAK))
    return peaks


def _limits(weight: Floats) -> Floats:
    """The highest level that each output's peak of 1 may have."""
    squares = np.square(padded(weight, BLOCK_BYTES, axis=1))
    by_step = squares.reshape(len(weight), -1, BLOCK_BYTES // STEP_BYTES, STEP_BYTES)
    halves = np.einsum("obsi->obi", by_step).reshape(len(weight), -1, 2).sum(axis=2)
    lengths = np.sqrt(halves.max(axis=1))
    limits: Floats = LONGEST_HALF / np.maximum(lengths, LONGEST_HALF / SEVEN_BITS)
    return limits


def _in_panels(steps: Array) -> Array:
    """From [outputs, steps], where an element holds all of a step's inputs."""
    return np.ascontiguousarray(steps.reshape(len(steps) // PANEL, PANEL, -1).transpose(0, 2, 1))
