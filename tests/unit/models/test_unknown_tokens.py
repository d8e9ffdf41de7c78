"""No unknown token vanishes from a word."""

import math

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from asr_runtime.text.detokenizer import Vocabulary
from asr_runtime.text.words import timed_words

LACKING = "ёЁςΐş«»’;東"


def vocabulary_for(text):
    letters = sorted({*text.replace(" ", "▁"), "▁"} - {*LACKING})
    numbers = {piece: at for at, piece in enumerate(["<unk>", *letters])}
    tokenizer = Tokenizer(models.BPE(numbers, [], unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.add_special_tokens(["<unk>"])
    return Vocabulary(tokenizer, len(numbers), lambda: tokenizer), tuple(tokenizer.encode(text).ids)


def written(text):
    vocabulary, tokens = vocabulary_for(text)
    logprobs = (math.log(0.9),) * len(tokens)
    return timed_words(vocabulary, tokens, logprobs, lambda words: [(0, 0)] * len(words))


@pytest.mark.parametrize(
    "text",
    [
        "Всё ещё идёт дождь.",
        "Пётр взял её ружьё, и всё-таки ёжик ушёл.",
        "Ёлка стоит. Ёмкость пуста.",
        "στους δρόμους της πόλης.",
        "Моя сім’я їсть м’ясо.",
        "о компании «Газпром».",
        "роман «жизнь идёт» и «всё»",
    ],
)
def test_it_becomes_the_one_character_that_fits(text):
    words = written(text)
    assert "".join(w.text for w in words) == " " + text.replace("«", '"').replace("»", '"')
    assert [word.certainty for word in words] == [pytest.approx(0.9)] * len(text.split())


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("in Eskişehir today", " Eski\ufffdehir"),
        ("του Μαΐου και", " Μα\ufffdου"),
        ("идёт дождь; да", " дождь\ufffd"),
        ("он «жил там", " \ufffdжил"),
    ],
)
def test_otherwise_it_stays_visible_and_its_word_is_doubted(text, shown):
    assert [(w.text == shown, w.certainty < 0.2) for w in written(text)] == [
        (False, False),
        (True, True),
        (False, False),
    ]


def test_a_hotword_keeps_it_only_where_it_would_be_read_back():
    for term, expected in (("Пётр", " Пётр"), ("a東b", " ab")):
        vocabulary, _ = vocabulary_for(term)
        assert "".join(vocabulary.pieces(vocabulary.encode(term))) == expected
