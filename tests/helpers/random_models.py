"""Small checkpoints with random weights, in the shapes of models too large to test with."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from helpers.audio import RATE, SAMPLE, read
from helpers.fake import byte_tokenizer
from helpers.granite_features import granite_features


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


def moonshine_streaming(folder, encoder=None, **shape):
    """By default its encoder and decoder differ in width, and its heads do not fill either."""
    torch.manual_seed(0)
    small = {"num_hidden_layers": 3, "intermediate_size": 80, "head_dim": 24}
    small |= {"num_attention_heads": 2, "num_key_value_heads": 2}
    windows = {"sliding_windows": [[16, 4], [16, 0], [5, 2]]}
    config = transformers.MoonshineStreamingConfig(
        encoder_config=encoder or {**small, **windows, "hidden_size": 44},
        bos_token_id=256,
        decoder_start_token_id=256,
        eos_token_id=257,
        **{"vocab_size": _save_tokenizer(folder, ["start", "end"])}
        | (shape or {**small, "hidden_size": 64}),
    )
    model = transformers.MoonshineStreamingForConditionalGeneration(config)
    for name, tensor in model.named_parameters():  # So that the audio sways each choice.
        if tensor.dim() > 1 and "pos_emb" not in name:
            gain = 8 if "embed_tokens" in name else 4 if "encoder_attn" in name else 1
            tensor.data.normal_(0, gain * tensor[0].numel() ** -0.5)
    return _save(model, folder, torch.float32, "2GB")


def parakeet(folder, head):
    """Its pieces are letters of three alphabets. The heads' encoders differ in their options."""
    torch.manual_seed(0)
    pieces = ["<unk>", "▁", *(space + letter for space in ("", "▁") for letter in "abcdeабвαβ")]
    numbers = {piece: number for number, piece in enumerate([*pieces, "<blank>"])}
    tokenizer = Tokenizer(models.BPE(numbers, [("▁", piece[1]) for piece in pieces[12:]]))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.add_special_tokens(["<unk>", "<blank>"])
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))

    blank, options = len(pieces), ("attention_bias", "convolution_bias", "scale_input")
    encoder = {
        **{"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2},
        **{"num_attention_heads": 2, "subsampling_conv_channels": 16},
        **{"num_mel_bins": 128 if head == "tdt" else 80, **dict.fromkeys(options, head != "tdt")},
    }
    encoder["subsampling_factor"] = 4 if head == "ctc" else 8
    own = (
        {"pad_token_id": blank}
        if head == "ctc"
        else {"blank_token_id": blank, "decoder_hidden_size": 32}
    )
    config = getattr(transformers, f"Parakeet{head.upper()}Config")
    model = getattr(transformers, f"ParakeetFor{head.upper()}")(
        config(vocab_size=blank + 1, encoder_config=encoder, **own)
    )
    # Large enough that the audio and the earlier tokens both sway each choice.
    for name, tensor in model.state_dict().items():
        gain = 0.6 if "encoder.layers" in name else 1.5
        if "running_var" in name:
            tensor.uniform_(0.5, 2)
        elif tensor.dim() > 1:
            tensor.normal_(0, 1 if "embedding" in name else gain * tensor[0].numel() ** -0.5)
        elif tensor.is_floating_point():
            tensor += torch.randn_like(tensor) * 0.1
    # Centred scores make every label win now and then, and the blank most often.
    last, inputs = model.ctc_head if head == "ctc" else model.joint.head, {}
    if head != "ctc":
        inputs["decoder_input_ids"] = torch.randint(blank, (1, 30))
    extractor = transformers.ParakeetFeatureExtractor(encoder["num_mel_bins"])
    audio = extractor(read(SAMPLE), sampling_rate=RATE, return_tensors="pt")
    logits = model.eval()(**audio, **inputs).logits.detach().flatten(end_dim=-2)
    spread = logits.std(dim=0).mean()
    last.bias.data = (last.bias.data - logits.mean(dim=0)) / spread
    last.weight.data /= spread
    last.bias.data[blank] += 2.5 if head == "rnnt" else 1.5
    last.bias.data[blank + 1 : blank + 2] -= 3  # transformers would stay on one frame for ever.
    if head != "ctc":
        durations = [*range(blank + 1, len(last.bias))]
        model.generation_config = transformers.GenerationConfig(
            decoder_start_token_id=blank, pad_token_id=0, suppress_tokens=durations or None
        )
    model.save_pretrained(folder)


def granite(folder):
    """Its blocks are short, so that a few seconds make several at each of its rates."""
    torch.manual_seed(0)
    specials = ["<unk>", "<|nospeech|>"]
    letters = [space + letter for space in ("", "▁") for letter in "abcdeAB"]
    pieces = [*specials, "▁", ".", *letters]
    merges = [("▁", piece[1]) for piece in letters if len(piece) > 1]
    tokenizer = Tokenizer(models.BPE({piece: at for at, piece in enumerate(pieces)}, merges))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.add_special_tokens(specials)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))

    encoder = {
        **{"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 4},
        **{"num_attention_heads": 2, "head_dim": 24, "vocab_size": len(pieces)},
        **{"context_size": 16, "max_position_embeddings": 20},
    }
    config = transformers.GraniteSpeech5CTCConfig(vocab_size=len(pieces), encoder_config=encoder)
    model = transformers.GraniteSpeech5ForCTC(config).eval()
    for name, tensor in model.state_dict().items():
        gain = 3 if "rel_pos" in name else 0.6 if "encoder.layers" in name else 1.5
        if "running_var" in name:
            tensor.uniform_(0.5, 2)
        elif tensor.dim() > 1:
            tensor.normal_(0, gain * tensor[0].numel() ** -0.5)
        elif tensor.is_floating_point():
            tensor += torch.randn_like(tensor) * 0.1
    # Centred scores make every label win now and then, and the blank most often.
    logits = model(granite_features(read(SAMPLE))).logits.detach()[0]
    model.ctc_head.bias.data -= logits.mean(dim=0)
    model.ctc_head.bias.data[0] += 1.5 * logits.std(dim=0).mean()
    model.save_pretrained(folder)
