import json
import random

import pytest
from support import whisper_checkpoint

from asr_runtime.decoding.detokenizer import Detokenizer
from asr_runtime.scripts import group_words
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


@pytest.mark.parametrize("text", TEXTS)
def test_every_prefix_is_whole_characters(model, text):
    detokenizer, so_far = Detokenizer(model.vocabulary), ""
    for token in model.vocabulary.tokens(text):
        so_far += detokenizer.push(token)
        assert f" {text}".startswith(so_far)
    assert so_far == f" {text}"


def test_random_tokens_decode_as_in_tokenizers(model):
    generator = random.Random(0)
    whole = [t for t in range(300, 30_000) if "\ufffd" not in model.family.tokenizer.decode([t])]
    for _ in range(200):
        tokens = generator.choices(whole, k=8)
        assert model.vocabulary.text(tokens) == model.family.tokenizer.decode(tokens).strip()


def test_special_tokens_and_stray_bytes_are_dropped(model):
    family, vocabulary = model.family, model.vocabulary
    unfinished = vocabulary.tokens("𠮷")[:-1]
    tokens = [
        family.start_token,
        *vocabulary.tokens("one"),
        family.vocabulary_size - 1,
        *unfinished,
    ]
    assert vocabulary.text([*tokens, *vocabulary.tokens("two"), family.end_token]).split() == [
        "one",
        "two",
    ]


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([" Hel", "lo", ",", ' "', "world", '."'], [" Hello,", ' "world."']),
        ([" ¿", "Qué", "?", " Oui", " !"], [" ¿Qué?", " Oui !"]),
        (
            ["今日", "は", "、", "「", "", "鬱", "」", "コ", "ー", "。"],
            ["今日", "は、", "「鬱」", "コー。"],
        ),
        (["约", "1", "5", "米"], ["约", "15", "米"]),
        ([" done", " ..."], [" done ..."]),
    ],
)
def test_pieces_group_into_words(pieces, expected):
    assert ["".join(pieces[at] for at in group) for group in group_words(pieces)] == expected


@pytest.mark.parametrize("layout", ["as saved", "sorted"])
def test_the_quick_tokenizer_decodes_as_the_whole_one(tmp_path, layout):
    path = whisper_checkpoint("tiny") / "tokenizer.json"
    if layout == "sorted":
        text = json.dumps(json.loads(path.read_bytes()), sort_keys=True)
        (path := tmp_path / "tokenizer.json").write_text(text)
    quick, whole = read_tokenizer(path)
    assert (quick is whole()) == (layout == "sorted")
    text = "Zoë naïvely merges 東京"
    assert quick.decode(whole().encode(text).ids) == text
    assert quick.get_vocab() == whole().get_vocab()
