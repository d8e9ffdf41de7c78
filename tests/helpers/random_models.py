"""Small checkpoints with random weights, in the shapes of models too large to test with."""

import torch
import transformers

from helpers.fake import byte_tokenizer


def _save_tokenizer(folder, specials):
    tokenizer = byte_tokenizer()
    tokenizer.add_special_tokens([f"<|{name}|>" for name in specials])
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    return tokenizer.get_vocab_size()


def _save(model, folder, dtype, shard_size):
    for parameter in model.parameters():  # Biases start at zero, which would hide their loss.
        parameter.data += torch.randn_like(parameter) * 0.05
    model.to(dtype).save_pretrained(folder, max_shard_size=shard_size)
    return model.float().eval()


def whisper(
    folder,
    *,
    languages=("en", "de"),
    multilingual=True,
    dtype=torch.float32,
    shard_size="1GB",
    heads=None,
    **shape,
):
    torch.manual_seed(0)
    controls = ["translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps"]
    size = _save_tokenizer(folder, ["endoftext", "startoftranscript", *languages, *controls])
    settings = {
        **{"d_model": 64, "encoder_ffn_dim": 96, "decoder_ffn_dim": 96},
        **{"encoder_layers": 2, "decoder_layers": 2},
        **{"encoder_attention_heads": 2, "decoder_attention_heads": 2},
        **dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 256),
    }
    config = transformers.WhisperConfig(
        vocab_size=size, decoder_start_token_id=257, begin_suppress_tokens=None, **settings | shape
    )
    model = transformers.WhisperForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig(
        is_multilingual=multilingual, alignment_heads=heads
    )
    return _save(model, folder, dtype, shard_size)


def moonshine(folder, *, dtype=torch.float32, **shape):
    torch.manual_seed(0)
    config = transformers.MoonshineConfig(
        vocab_size=_save_tokenizer(folder, ["start", "end"]),
        decoder_start_token_id=256,
        eos_token_id=257,
        intermediate_size=80,
        max_position_embeddings=194,
        **{f"{stack}_num_hidden_layers": 2 for stack in ("encoder", "decoder")},
        **{f"{stack}_num_attention_heads": 2 for stack in ("encoder", "decoder")},
        **shape,
    )
    return _save(transformers.MoonshineForConditionalGeneration(config), folder, dtype, "1GB")
