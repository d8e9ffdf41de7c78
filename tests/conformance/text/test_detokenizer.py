import random
from itertools import accumulate

import pytest
from helpers.models import whisper_checkpoint

from asr_runtime.store.checkpoint import write_tokenizer
from asr_runtime.store.tokenizer import read_tokenizer

TEXTS = [
    "Plain words, and more.",
    "Ķēķī ģērbjas ļoti ņipri",
    "𠮷野家の鬱な龘",
    "ok 👩‍👩‍👧 🎙️ done",
    "مرحبا بالعالم",
]


@pytest.fixture(params=["whisper-tiny", "moonshine"])
def model(request, load):
    return load(request.param, "cpu", "int8")


def text_of(vocabulary, tokens):
    return "".join(vocabulary.pieces(tokens)).strip()


def test_every_prefix_is_whole_characters(model):
    vocabulary = model.info.vocabulary
    for text in TEXTS:
        prefixes = list(accumulate(vocabulary.pieces(vocabulary.tokens(text))))
        assert all(f" {text}".startswith(prefix) for prefix in prefixes)
        assert prefixes[-1] == f" {text}"


def test_random_tokens_decode_as_in_tokenizers(model):
    generator = random.Random(0)
    whole = [t for t in range(300, 30_000) if "\ufffd" not in model.family.tokenizer.decode([t])]
    for _ in range(200):
        tokens = generator.choices(whole, k=8)
        assert (
            text_of(model.info.vocabulary, tokens) == model.family.tokenizer.decode(tokens).strip()
        )


def test_special_tokens_and_stray_bytes_are_dropped(model):
    family, vocabulary = model.family, model.info.vocabulary
    unfinished = vocabulary.tokens("𠮷")[:-1]
    tokens = [
        family.start_token,
        *vocabulary.tokens("one"),
        family.vocabulary_size - 1,
        *unfinished,
    ]
    assert text_of(vocabulary, [*tokens, *vocabulary.tokens("two"), family.end_token]).split() == [
        "one",
        "two",
    ]


def test_the_quick_tokenizer_decodes_as_the_whole_one(tmp_path):
    write_tokenizer(whisper_checkpoint("tiny"), tmp_path)
    quick, whole = read_tokenizer(tmp_path / "tokenizer.json")
    text = "Zoë naïvely merges 東京"
    assert len(quick.encode(text)) > len(whole().encode(text))  # It has no merges.
    assert quick.decode(whole().encode(text).ids) == text
    assert quick.get_vocab() == whole().get_vocab()


def test_an_edit_of_a_bundles_tokenizer_takes_effect(tmp_path):
    write_tokenizer(whisper_checkpoint("tiny"), tmp_path)
    path = tmp_path / "tokenizer.json"
    path.write_bytes(path.read_bytes().replace(b"<|su|>", b"<|xx|>"))
    assert read_tokenizer(path)[0].token_to_id("<|xx|>")
