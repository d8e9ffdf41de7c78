"""Figures, which are written in one way and said in another."""

import re

from asr_runtime.text.numbers import (
    BELOW_HUNDRED,
    DECADES,
    DIGITS,
    ORDINALS,
    SCALES,
)

SIGN = re.compile(r"[%$&+=@\u00a3\u00a7\u00b0\u20ac]")
DIGIT = re.compile(r"\d")
ENGLISH_NUMBERS = {*BELOW_HUNDRED, *DECADES, *DIGITS, *ORDINALS, *SCALES, "half", "quarter"}


def has_figure(text: str) -> bool:
    return bool(DIGIT.search(text) or SIGN.search(text))


def signs_in(text: str) -> str:
    return "".join(SIGN.findall(text))


def may_be_read_as(written: str, said: str, language: str | None) -> bool:
    """Whether the figures in one may be the words of the other, whose value is not worked out."""
    ours, theirs = DIGIT.findall(written), DIGIT.findall(said)
    words = re.findall("[a-z]+", f"{written} {said}".lower())
    if ours == theirs or (language == "en" and not ENGLISH_NUMBERS.isdisjoint(words)):
        return bool(said)
    return bool(said) and language != "en" and not (ours and theirs)
