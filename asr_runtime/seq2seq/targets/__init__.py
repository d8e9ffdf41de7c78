"""Writes an encoder-decoder's graphs for one target."""

from pathlib import Path

from asr_runtime.graph.fused import FusedEncoder
from asr_runtime.graph.layers import Layers
from asr_runtime.graph.writer import Shape, writing
from asr_runtime.seq2seq.family import Seq2SeqFamily
from asr_runtime.seq2seq.targets.base import DecoderLayers
from asr_runtime.seq2seq.targets.cpu import CpuLayers
from asr_runtime.seq2seq.targets.cuda import CudaLayers
from asr_runtime.seq2seq.targets.portable import PortableLayers
from asr_runtime.seq2seq.targets.static import StaticEncoder, StaticLayers
from asr_runtime.store.weights import Weights

TARGETS: dict[str, tuple[type[Layers], type[DecoderLayers]]] = {
    "cpu": (FusedEncoder, CpuLayers),
    "portable": (Layers, PortableLayers),
    "cuda": (FusedEncoder, CudaLayers),
    "static": (StaticEncoder, StaticLayers),
}


def write_graphs(
    family: Seq2SeqFamily, weights: Weights, folder: Path, *, target: str, precision: str
) -> None:
    encoder, decoder = TARGETS[target]
    is_fixed = decoder.has_fixed_frames
    audio_shape: Shape = [1, "frames", family.width]

    with writing(folder, "encoder", family.window_sizes if is_fixed else {}) as graph:
        nn = encoder(graph, weights, precision)
        nn.output("encoder_hidden_states", family.encoder(nn), audio_shape)

    with writing(
        folder, "decoder_init", {"frames": family.max_frames} if is_fixed else {}
    ) as graph:
        nn = encoder(graph, weights, precision)
        audio = nn.floats("encoder_hidden_states", audio_shape)
        for layer in range(family.decoder_layers):
            name = f"decoder.layers.{layer}.encoder_attn"
            decoder.write_cross_cache(nn, audio, name, family.decoder_heads, layer)

    decoder.write(family, weights, folder, precision)
