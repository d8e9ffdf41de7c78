"""Rounds weight matrices [outputs, inputs] to integers."""

import numpy as np

from asr_runtime.support.tensors import Array, Floats

# x86 without VNNI adds two uint8 * int8 products in 16 bits, which 8-bit weights overflow.
SEVEN_BITS = 63
EIGHT_BITS = 127


def by_row(weight: Floats, limit: int) -> tuple[Array, Floats]:
    """Values within ±limit as int8, and one scale for each run along the last axis."""
    peaks = np.maximum(weight.max(axis=-1), -weight.min(axis=-1))
    scales = np.where(peaks > 0, peaks / limit, 1).astype(np.float32)
    scaled = weight / scales[..., None]
    return np.rint(scaled, out=scaled).astype(np.int8), scales


def by_block(weight: Floats, bits: int, block_size: int) -> tuple[Array, Floats]:
    """MatMulNBits' layout, uint8 [outputs, blocks, bytes], and one scale for each block."""
    outputs, inputs = weight.shape
    if spare := -inputs % block_size:
        weight = np.pad(weight, ((0, 0), (0, spare)))
    blocks, middle = weight.reshape(outputs, -1, block_size), 2 ** (bits - 1)
    # There is one more level below zero than above, and each block's peak is turned to take it.
    highest, lowest = blocks.max(axis=-1), blocks.min(axis=-1)
    peaks = np.where(highest > -lowest, highest, lowest)
    scales = np.where(peaks != 0, peaks / -middle, 1).astype(np.float32)
    levels = blocks / scales[..., None]
    levels += middle
    unsigned: Array = np.rint(levels, out=levels).clip(0, 2 * middle - 1, levels).astype(np.uint8)
    if bits == 4:
        unsigned = unsigned[..., 0::2] | unsigned[..., 1::2] << 4
    return unsigned, scales
