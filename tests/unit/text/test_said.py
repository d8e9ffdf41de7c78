"""Whether two texts say the same, and in which language."""

import pytest

from asr_runtime.pipeline.decoding.identify import language_shown, text_language_probs
from asr_runtime.text.languages import NAMES
from asr_runtime.text.said import as_said


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("2021", "two thousand and twenty one", True),
        ("2021,", "twenty twenty-one", True),
        ("$135.", "a hundred thirty five dollars", True),
        ("1,200", "one thousand two hundred", True),
        ("17 billion", "seventeen billion", True),
        ("2.5%", "two point five percent", True),
        ("the 21st", "the twenty first", True),
        ("444-2208", "triple four two two oh eight", True),
        ("5:00 p.m.", "five PM", True),
        ("Mr. Smith", "mister Smith", True),
        ("15", "50", False),
        ("1.5", "15", False),
        ("$15", "fifteen euros", False),
        ("444 22", "44 22", False),
        ("four", "for", False),
    ],
)
def test_writing_does_not_count_and_meaning_does(one, other, is_same):
    assert (as_said(one.split()) == as_said(other.split())) == is_same


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Er kommt um acht zu The Voice", "de"),
        ("Ich singe heute Over the Rainbow", "de"),
        ("Comprei um livro do The Guardian", "pt"),
        ("Um, I think that they were there.", "en"),
        ("Aku arep lunga menyang pasar karo ibuku sesuk esuk", "jw"),
    ],
)
def test_a_text_has_the_language_of_most_of_its_words(text, language):
    probs = text_language_probs(text, [*NAMES])
    assert max(probs, key=probs.get) == language


def test_a_few_words_show_a_language_only_in_another_alphabet():
    shown = [language_shown(text, ["en", "de", "ja"]) for text in ("Guten Tag.", "こんにちは")]
    assert shown == [None, "ja"]


@pytest.mark.parametrize(
    ("one", "other"), [("1,5", "15"), ("-5", "5"), ("1/2", "12"), ("\u0915\u0940", "\u0915\u093e")]
)
def test_a_sign_that_is_said_makes_a_difference(one, other):
    assert as_said([one]) != as_said([other])
