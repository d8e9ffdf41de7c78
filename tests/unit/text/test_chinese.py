"""Chinese comes out in one script."""

from dataclasses import replace

import pytest
from helpers.streams import play

from asr_runtime import Partial

MIXED = ["頭", "发", "在", "这", "裡", "發", "展"]
SIMPLIFIED, TRADITIONAL = "头发在这里发展。", "頭髮在這裡發展。"


@pytest.fixture(autouse=True)
def chinese(model):
    def write(attempt, call):
        pairs = zip(attempt.words, MIXED[len(call.request.prefix) :], strict=False)
        return replace(attempt, words=tuple(word._replace(text=text) for word, text in pairs))

    model.info, model.spoil = replace(model.info, languages=("en", "zh", "ja", "yue")), write
    model.language_of = lambda words: {"zh": 1.0}


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        *((tag, SIMPLIFIED) for tag in ("zh-CN", "zh-Hans", "zh_SG", "zh-Hans-HK", "zh", None)),
        *((tag, TRADITIONAL) for tag in ("zh-TW", "ZH-hant", "zh_TW.UTF-8", "en,zh-Hant-CN")),
        ("zh-HK", TRADITIONAL.replace("裡", "裏")),
        ("ja", "".join(MIXED) + "。"),
    ],
)
def test_a_tag_chooses_the_script(fake, sample, language, expected):
    result = fake.transcribe(sample, language=language, word_timestamps=True)
    assert result.text == "".join(w.text for s in result.segments for w in s.words) == expected
    assert result.language == ("ja" if language == "ja" else "zh")


def test_a_prompt_in_traditional_characters_chooses_them(fake, sample):
    assert "這" in fake.transcribe(sample, language="zh", prompt="繁體中文").text
    assert fake.transcribe(sample, language="zh-CN", prompt="繁體中文").text == SIMPLIFIED


def test_live_text_is_in_that_script_too(fake, sample):
    events = [event for _, event in play(fake.stream(language="zh-CN"), sample)]
    texts = [e.stable + e.tentative if isinstance(e, Partial) else e.text for e in events]
    assert len(texts) > 3
    assert all(SIMPLIFIED.startswith(text) for text in texts)
