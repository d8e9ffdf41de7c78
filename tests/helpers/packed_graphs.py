"""Whisper in Echogarden's packed-cache contract, written from that contract's description."""

import numpy as np

from asr_runtime.engine.graph.layers import Layers
from asr_runtime.engine.graph.writer import writing
from asr_runtime.models.families.whisper import Whisper
from asr_runtime.store.checkpoint import ModelSettings
from asr_runtime.store.weights import Weights

SPARE_SLOTS = 4  # As turbo's has.


class MelInput(Layers):
    def floats(self, name, shape):
        return super().floats("mel", [1, shape[2], 3000]).transpose(0, 2, 1)


def write(checkpoint, folder):
    family = Whisper(ModelSettings(checkpoint, "packed", ()))
    weights = Weights([checkpoint / "model.safetensors"])
    with writing(folder, "encoder", family.window_sizes) as graph:
        nn = MelInput(graph, weights, "float32")
        nn.output("output", family.encoder(nn), [1, 1500, family.width])
    with writing(folder, "decoder") as graph:
        _decoder(Layers(graph, weights, "float32"), family)
    return folder


def _decoder(nn, family):
    op, heads, layers = nn.graph.op, family.decoder_heads, family.decoder_layers
    cache_shape = [2 * layers + SPARE_SLOTS, "rows", "total", family.width]
    tokens, offset = nn.indices("tokens", ["rows", "tokens"]), nn.indices("offset", [])
    audio = nn.floats("audio_features", ["rows", 1500, family.width])
    cache = nn.floats("kv_cache", cache_shape)

    count = tokens.size(1)
    steps, kept = op("Range", 0, count, 1), (cache.size(2) - count).unsqueeze(0)
    # Square, so that several tokens on a non-empty past fail, as they do in the original.
    mask = op("Greater", steps, steps.unsqueeze(1)).cast(np.float32) * -1e9
    x = nn.lookup("decoder.embed_tokens", tokens) + nn.lookup(
        "decoder.embed_positions", steps + offset
    )
    slots, scores = [], []

    def attend(name, x, key, value, mask=None):
        query, key, value = (
            nn.split_heads(p, heads) for p in (nn.linear(x, f"{name}.q_proj"), key, value)
        )
        if mask is None:
            scores.append(((query * heads.scale) @ key.transpose(0, 1, 3, 2)).unsqueeze(0))
        return nn.linear(nn.attend(query, key, value, heads, mask)[0], f"{name}.out_proj")

    for layer in range(layers):
        at = f"decoder.layers.{layer}"
        normed = nn.norm(x, f"{at}.self_attn_layer_norm")
        for part in "kv":
            past = op("Slice", cache.take(len(slots)), [0], kept, [1])
            slots.append(
                op("Concat", past, nn.linear(normed, f"{at}.self_attn.{part}_proj"), axis=1)
            )
        x += attend(f"{at}.self_attn", normed, *slots[-2:], mask)
        heard = (nn.linear(audio, f"{at}.encoder_attn.{part}_proj") for part in "kv")
        x += attend(f"{at}.encoder_attn", nn.norm(x, f"{at}.encoder_attn_layer_norm"), *heard)
        hidden = nn.gelu(nn.linear(nn.norm(x, f"{at}.final_layer_norm"), f"{at}.fc1"))
        x += nn.linear(hidden, f"{at}.fc2")

    logits = nn.linear(nn.norm(x, "decoder.layer_norm"), "decoder.embed_tokens")
    spare = op("Slice", cache, [2 * layers], [cache_shape[0]], [0])
    written = op("Concat", *(slot.unsqueeze(0) for slot in slots), spare, axis=0)
    nn.output("logits", logits, ["rows", "tokens", family.vocabulary_size])
    nn.output("output_kv_cache", written, cache_shape)
    shape = [layers, "rows", heads.count, "tokens", 1500]
    nn.output("cross_attention_qks", op("Concat", *scores, axis=0), shape)
