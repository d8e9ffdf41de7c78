"""Moonshine's layers (Jeffries et al., 2024)."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asr_runtime.engine.graph.heads import Heads
    from asr_runtime.engine.graph.layers import Layers
    from asr_runtime.engine.graph.writer import Value
    from asr_runtime.models.seq2seq.targets.base import DecoderLayers


def encoder(nn: Layers, layers: int, heads: Heads) -> Value:
    x = nn.floats("input_values", [1, "samples"]).unsqueeze(2)
    x = nn.tanh(nn.conv(x, "encoder.conv1", stride=64, precise=True))
    x = nn.clip_norm(x, "encoder.groupnorm")
    x = nn.gelu(nn.conv(x, "encoder.conv2", stride=3, precise=True))
    x = nn.gelu(nn.conv(x, "encoder.conv3", stride=2, precise=True))

    rotation = nn.rotation(x, heads)
    for layer in range(layers):
        at = f"encoder.layers.{layer}"
        normed = nn.norm(x, f"{at}.input_layernorm")
        x += nn.attention(normed, f"{at}.self_attn", heads, rotation=rotation)
        hidden = nn.gelu(nn.linear(nn.norm(x, f"{at}.post_attention_layernorm"), f"{at}.mlp.fc1"))
        x += nn.linear(hidden, f"{at}.mlp.fc2", outliers=True)
    return nn.norm(x, "encoder.layer_norm")


def decoder(nn: DecoderLayers, layers: int, heads: Heads) -> None:
    x = nn.embed("decoder.embed_tokens")
    for layer in range(layers):
        at = f"decoder.layers.{layer}"
        normed = nn.norm(x, f"{at}.input_layernorm")
        x += nn.cached_attention(normed, f"{at}.self_attn", heads, layer)
        normed = nn.norm(x, f"{at}.post_attention_layernorm")
        x += nn.cross_attention(normed, f"{at}.encoder_attn", heads, layer)
        hidden = nn.swiglu(nn.linear(nn.norm(x, f"{at}.final_layernorm"), f"{at}.mlp.fc1"))
        x += nn.linear(hidden, f"{at}.mlp.fc2")
    nn.score(nn.norm(x, "decoder.norm"), "decoder.embed_tokens")
