"""Rounds weights and lays them out as the kernels read them. `kernels/product.h` has the layout."""

import numpy as np

from asr_runtime.engine.graph.fused import round_up
from asr_runtime.engine.graph.quantize import EIGHT_BITS, SEVEN_BITS
from asr_runtime.support.tensors import Array, Floats

PANEL, STRIP = 16, 64  # In outputs.
STEP_BYTES, BLOCK_BYTES, INPUT_MULTIPLE = 4, 128, 16
OFFSETS = {4: 8, 7: 64, 8: 0}  # For weights of so many bits.
NIBBLE_LIMITS = (7, 8.5, 10, 12)
# Of the weights in half of a block, so that their sum fits in 16 bits. See `kernels/rounding.c`.
LONGEST_HALF = 160.0
WORD_LIMIT = 2047
LEAST_PEAK = 1e-30


def padded(array: Array, multiple: int, axis: int = 0) -> Array:
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % multiple)
    return np.pad(array, widths) if widths[axis][1] else array


def byte_panels(weight: Floats, bits: int) -> tuple[Array, Floats]:
    """From [outputs, inputs] to [panels, bytes] of 4, 7 or 8 bits, and each output's scale."""
    outputs, inputs = weight.shape
    offset = OFFSETS[bits]
    shape = (round_up(outputs, STRIP), round_up(inputs, INPUT_MULTIPLE))
    levels, scales = np.full(shape, offset, np.int8), np.ones(shape[0], np.float32)
    for first in range(0, outputs, STRIP):  # A strip at a time stays in the processor's cache.
        rows = slice(first, min(first + STRIP, outputs))
        peaks = _peaks(weight[rows])
        relative = weight[rows] / peaks[:, None]
        limits = _limits(relative, bits)
        scales[rows] = peaks / limits
        levels[rows, :inputs] = _rounded(relative * limits[:, None], bits) + offset
    steps: Array = levels.view(np.uint16 if bits == 8 else np.uint32)
    if bits == 4:
        steps = steps[:, 0::2] | steps[:, 1::2] << 4
    return _in_panels(steps).reshape(len(steps) // PANEL, -1).view(np.uint8), scales


def word_panels(vectors: Floats) -> tuple[Array, Floats]:
    """From [outputs, inputs] to [panels, steps, 32], with a scale for each output."""
    scales = _peaks(vectors) / np.float32(WORD_LIMIT)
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


def _rounded(levels: Floats, bits: int) -> Floats:
    return np.rint(levels).clip(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def _limits(weight: Floats, bits: int) -> Floats:
    """The level that each output's peak of 1 is given."""
    if bits == 8:
        return np.full(len(weight), EIGHT_BITS, np.float32)
    if bits == 4:  # With so few levels, it pays to clip the peaks.
        errors = [np.square(_rounded(weight * n, bits) / n - weight).sum(1) for n in NIBBLE_LIMITS]
        best: Floats = np.array(NIBBLE_LIMITS, np.float32)[np.argmin(errors, axis=0)]
        return best
    squares = np.square(padded(weight, BLOCK_BYTES, axis=1))
    by_step = squares.reshape(len(weight), -1, BLOCK_BYTES // STEP_BYTES, STEP_BYTES)
    halves = np.einsum("obsi->obi", by_step).reshape(len(weight), -1, 2).sum(axis=2)
    lengths = np.sqrt(halves.max(axis=1))
    limits: Floats = LONGEST_HALF / np.maximum(lengths, LONGEST_HALF / SEVEN_BITS)
    return limits


def _in_panels(steps: Array) -> Array:
    """From [outputs, steps], where an element holds all of a step's inputs."""
    return np.ascontiguousarray(steps.reshape(len(steps) // PANEL, PANEL, -1).transpose(0, 2, 1))
