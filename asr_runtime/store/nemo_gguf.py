"""Reads a transducer from a GGUF file of NeMo-Speech.cpp, under the names of transformers."""

import re
from pathlib import Path

import numpy as np
from gguf import GGMLQuantizationType, GGUFReader, dequantize

from asr_runtime.store.weights import Weights
from asr_runtime.support.tensors import Array

NAMES = {
    r"pre_encode\.conv": "subsampling.layers",
    r"pre_encode\.out": "subsampling.linear",
    r"batch_norm": "norm",
    r"linear_([qkv])": r"\1_proj",
    r"linear_out": "o_proj",
    r"linear_pos": "relative_k_proj",
    r"pos_bias": "bias",
    r"prediction\.embed": "embedding",
    r"prediction\.dec_rnn\.lstm\.(\w+)\.(\w+)": r"lstm.\2_\1",
    r"joint\.enc": "encoder_projector",
    r"joint\.pred": "decoder.decoder_projector",
    r"joint_net\.2": "head",
}
BLOCK_SIZE = 32  # The int8 values of Q8_0 that share a float16 scale.
PLANAR = "tensor_planar_v1"  # All of a tensor's values come first, and all its scales after.
QUERIES_KEYS_VALUES = re.compile(r"\.linear_[qkv]\.")


class GgufWeights(Weights):
    """Its pointwise convolutions lack their last axis, which no layer function needs."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        """`fingerprint` is that of the checkpoint that the file was made from."""
        self._file, self._fingerprint = GGUFReader(path), fingerprint
        self._tensors = {tensor.name: tensor for tensor in self._file.tensors}
        self._homes = {_renamed(name): (path, name) for name in self._tensors}

    def fingerprint(self) -> str:
        return self._fingerprint

    def _read(self, path: Path, stored_name: str) -> Array:
        tensor = self._tensors[stored_name]
        data = np.asarray(tensor.data)
        if tensor.tensor_type == GGMLQuantizationType.Q8_0 and self._is_planar(stored_name):
            values, scales = np.split(data.ravel(), [tensor.n_elements])
            blocks = values.view(np.int8).reshape(-1, BLOCK_SIZE).astype(np.float32)
            blocks *= scales.view(np.float16)[:, None]
            return blocks.reshape(len(data), -1)
        return dequantize(data, tensor.tensor_type)

    def _is_planar(self, stored_name: str) -> bool:
        """Queries, keys and values may have a layout of their own."""
        layout = self._file.get_field("asr.encoder.q8_layout")
        if QUERIES_KEYS_VALUES.search(stored_name):
            layout = self._file.get_field("asr.encoder.qkv_q8_layout") or layout
        return stored_name.startswith("encoder.") and bool(layout and layout.contents() == PLANAR)


def _renamed(name: str) -> str:
    for pattern, replacement in NAMES.items():
        name = re.sub(pattern, replacement, name)
    return name
