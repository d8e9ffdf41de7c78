"""Writes the three graphs of a model for one target."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from asr_runtime.export.cpu import CpuDecoder, CpuEncoder
from asr_runtime.export.decoder_layers import DecoderLayers
from asr_runtime.export.graph import Graph
from asr_runtime.export.layers import Layers
from asr_runtime.export.portable import PortableDecoder
from asr_runtime.export.weights import Weights
from asr_runtime.families.base import Family

TARGETS: dict[str, tuple[type[Layers], type[DecoderLayers]]] = {
    "cpu": (CpuEncoder, CpuDecoder),
    "portable": (Layers, PortableDecoder),
}


def write_graphs(
    family: Family, weights: Weights, folder: Path, *, target: str, precision: str
) -> None:
    encoder_layers, decoder_layers = TARGETS[target]
    quantized = precision == "int8"
    audio_shape: list[int | str] = [1, "frames", family.width]

    with _graph(folder, "encoder") as graph:
        audio = family.encoder(encoder_layers(graph, weights, quantized=quantized))
        graph.output("encoder_hidden_states", audio, np.float32, audio_shape)

    with _graph(folder, "decoder_init") as graph:
        nn = encoder_layers(graph, weights, quantized=quantized)
        audio = nn.floats("encoder_hidden_states", audio_shape)
        for layer in range(family.decoder_layers):
            name = family.cross_attention_name(layer)
            decoder_layers.write_cross_cache(nn, audio, name, family.decoder_heads, layer)

    with _graph(folder, "decoder_step") as graph:
        family.decoder(decoder_layers(graph, weights, family, quantized=quantized))


@contextmanager
def _graph(folder: Path, name: str) -> Iterator[Graph]:
    with (folder / f"{name}.onnx.data").open("wb") as weights_file:
        graph = Graph(name, weights_file)
        yield graph
    (folder / f"{name}.onnx").write_bytes(graph.serialise())
