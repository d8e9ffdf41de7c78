"""Writes the graphs of a model for one target."""

from pathlib import Path

from asr_runtime.export.cpu import CpuDecoder
from asr_runtime.export.cuda import CudaDecoder
from asr_runtime.export.decoder_layers import DecoderLayers
from asr_runtime.export.fused import FusedEncoder
from asr_runtime.export.graph import Shape, writing
from asr_runtime.export.layers import Layers
from asr_runtime.export.portable import PortableDecoder
from asr_runtime.export.static import StaticDecoder, StaticEncoder
from asr_runtime.export.weights import Weights
from asr_runtime.families.base import Family

TARGETS: dict[str, tuple[type[Layers], type[DecoderLayers]]] = {
    "cpu": (FusedEncoder, CpuDecoder),
    "portable": (Layers, PortableDecoder),
    "cuda": (FusedEncoder, CudaDecoder),
    "static": (StaticEncoder, StaticDecoder),
}


def write_graphs(
    family: Family, weights: Weights, folder: Path, *, target: str, precision: str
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
            name = family.cross_attention_name(layer)
            decoder.write_cross_cache(nn, audio, name, family.decoder_heads, layer)

    decoder.write(family, weights, folder, precision)
