"""Writes an encoder-decoder's graphs for one target."""

from collections.abc import Callable
from pathlib import Path

from asr_runtime.engine.graph.fused import FusedEncoder
from asr_runtime.engine.graph.kernels import KernelEncoder
from asr_runtime.engine.graph.layers import Layers
from asr_runtime.engine.graph.writer import Shape, Value, writing
from asr_runtime.models.seq2seq.dimensions import Dimensions
from asr_runtime.models.seq2seq.targets.base import DecoderLayers
from asr_runtime.models.seq2seq.targets.cpu import CpuLayers
from asr_runtime.models.seq2seq.targets.cuda import CudaLayers
from asr_runtime.models.seq2seq.targets.kernels import KernelDecoder
from asr_runtime.models.seq2seq.targets.portable import PortableLayers
from asr_runtime.models.seq2seq.targets.static import StaticEncoder, StaticLayers
from asr_runtime.store.weights import Weights

TARGETS: dict[str, tuple[type[Layers], type[DecoderLayers]]] = {
    "kernels": (KernelEncoder, KernelDecoder),
    "cpu": (FusedEncoder, CpuLayers),
    "portable": (Layers, PortableLayers),
    "cuda": (FusedEncoder, CudaLayers),
    "static": (StaticEncoder, StaticLayers),
}


def write_graphs(
    encoder_network: Callable[[Layers], Value],
    decoder_network: Callable[[DecoderLayers], None],
    dims: Dimensions,
    weights: Weights,
    folder: Path,
    *,
    target: str,
    precision: str,
) -> None:
    encoder, decoder = TARGETS[target]
    is_fixed = decoder.has_fixed_frames
    audio_shape: Shape = [1, "frames", dims.width]

    with writing(folder, "encoder", dims.window_sizes if is_fixed else {}) as graph:
        nn = encoder(graph, weights, precision)
        nn.output("encoder_hidden_states", encoder_network(nn), audio_shape)

    with writing(folder, "decoder_init", {"frames": dims.max_frames} if is_fixed else {}) as graph:
        nn = encoder(graph, weights, precision)
        audio = nn.floats("encoder_hidden_states", audio_shape)
        for layer in range(dims.decoder_layers):
            name = f"decoder.layers.{layer}.encoder_attn"
            decoder.write_cross_cache(nn, audio, name, dims.decoder_heads, layer)

    decoder.write(decoder_network, dims, weights, folder, precision)
