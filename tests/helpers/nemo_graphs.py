"""A Parakeet transducer in NeMo's contract, written from that contract's description."""

import json

import numpy as np

from asr_runtime.engine.graph.conformer import ConformerLayers
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.writer import writing
from asr_runtime.models.families.parakeet import ParakeetTransducer, network
from asr_runtime.store.checkpoint import ModelSettings
from asr_runtime.store.weights import Weights


class BandsFirst(ConformerLayers):
    def floats(self, name, shape):
        return super().floats("audio_signal", ["batch", shape[2], "time"]).transpose(0, 2, 1)


def write(checkpoint, folder):
    settings = ModelSettings(checkpoint, "nemo", ())
    family, weights = ParakeetTransducer(settings), Weights([checkpoint / "model.safetensors"])
    heads = Heads(count=2, size=32, output_name="o_proj")
    scale = 8.0 if settings.config["encoder_config"]["scale_input"] else 1.0
    with writing(folder, "encoder-model") as graph:
        nn = BandsFirst(graph, weights, "float32")
        encoded = network.encoder(nn, network.EncoderShape(family.bands, 3, scale, 2, heads, 400))
        nn.output("outputs", encoded.transpose(0, 2, 1), ["batch", 64, "frames"])
        lengths = (nn.indices("length", ["batch"]) + 7) / 8
        graph.output("encoded_lengths", lengths, np.int64, ["batch"])
    with writing(folder, "decoder_joint-model") as graph:
        _decoder_joint(ConformerLayers(graph, weights, "float32"), family)

    pieces = [*map(settings.tokenizer.id_to_token, range(family.blank)), "<blk>"]
    (folder / "vocab.txt").write_text("".join(f"{p} {n}\n" for n, p in enumerate(pieces)), "utf-8")
    kind = settings.config["model_type"].replace("parakeet_", "nemo-conformer-")
    config = {"model_type": kind, "features_size": family.bands, "subsampling_factor": 8}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def _decoder_joint(nn, family):
    graph, shape = nn.graph, [2, "batch", family.frame_width]
    graph.input("target_length", np.int32, ["batch"])
    x = nn.lookup("decoder.embedding", graph.input("targets", np.int32, ["batch", 1]))
    x, pasts, presents = (
        x.transpose(1, 0, 2),
        [nn.floats(f"input_states_{n}", shape) for n in (1, 2)],
        [],
    )
    for layer in range(2):

        def gates(name, layer=layer):  # In ONNX's order.
            parts = np.split(nn.weights[f"decoder.lstm.{name}_l{layer}"], 4)
            return np.concatenate([parts[index] for index in (0, 3, 1, 2)])[None]

        bias = np.concatenate([gates("bias_ih"), gates("bias_hh")], axis=1)
        inputs = (x, gates("weight_ih"), gates("weight_hh"), bias, None)
        state = (past.take([layer]) for past in pasts)
        _, x, cell = graph.op_with_outputs(3, "LSTM", *inputs, *state, hidden_size=shape[2])
        presents.append((x, cell))
    frame = nn.floats("encoder_outputs", ["batch", 64, 1]).transpose(0, 2, 1)
    joined = nn.linear(frame, "encoder_projector") + nn.linear(
        x.transpose(1, 0, 2), "decoder.decoder_projector"
    )
    scores = family.vocabulary_size + len(family.durations)
    nn.output(
        "outputs", nn.linear(nn.relu(joined), "joint.head").unsqueeze(1), ["batch", 1, 1, scores]
    )
    for number, parts in enumerate(zip(*presents, strict=True), 1):
        nn.output(f"output_states_{number}", graph.op("Concat", *parts, axis=0), shape)
