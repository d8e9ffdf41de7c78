"""Writes a Parakeet checkpoint as NeMo-Speech.cpp lays it out, in place of NVIDIA's own file."""

import hashlib
import re

import numpy as np
from gguf import GGMLQuantizationType, GGUFWriter, quantize

from asr_runtime.store.weights import Weights

NEMO_NAMES = {
    "subsampling.layers": "pre_encode.conv",
    "subsampling.linear": "pre_encode.out",
    "conv.norm": "conv.batch_norm",
    "relative_k_proj": "linear_pos",
    **{f"{role}_proj.": f"linear_{role}." for role in "qkv"},
    "o_proj.": "linear_out.",
    "self_attn.bias_": "self_attn.pos_bias_",
    "decoder.embedding": "decoder.prediction.embed",
    "decoder.lstm": "decoder.prediction.dec_rnn.lstm",
    "encoder_projector": "joint.enc",
    "decoder.decoder_projector": "joint.pred",
    "joint.head": "joint.joint_net.2",
}
HALVED = re.compile(r"(depthwise_conv|pre_encode\.conv\.\d+|embed)\.weight")
BLOCK, PLANAR = "block_q8_0", "tensor_planar_v1"


def nemo_name(name):
    for ours, theirs in NEMO_NAMES.items():
        name = name.replace(ours, theirs)
    return re.sub(r"(weight|bias)_(\w\w_l\d)$", r"\2.\1", name)


def write_gguf(safetensors, path, layout=BLOCK, qkv_layout=None):
    """Gives the file's SHA-256."""
    weights, writer = Weights([safetensors]), GGUFWriter(path, "asr")
    writer.add_string("asr.encoder.q8_layout", layout)
    writer.add_string("asr.encoder.qkv_q8_layout", qkv_layout or layout)
    for ours in (name for name in weights if not name.endswith("num_batches_tracked")):
        name, tensor = nemo_name(ours), weights[ours]
        if HALVED.search(name):
            writer.add_tensor(name, tensor.astype(np.float16))
        elif tensor.ndim > 1 and name.endswith(".weight") and tensor.shape[1] % 32 == 0:
            rows = quantize(tensor.reshape(len(tensor), -1), GGMLQuantizationType.Q8_0)
            own = (qkv_layout or layout) if re.search(r"linear_[qkv]\.", name) else layout
            if own == PLANAR and name.startswith("encoder."):
                scales, values = np.hsplit(rows.reshape(-1, 34), [2])
                rows = np.append(values, scales).reshape(rows.shape)
            writer.add_tensor(name, rows, raw_dtype=GGMLQuantizationType.Q8_0)
        else:
            writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
