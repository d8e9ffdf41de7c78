"""Follows a number that is read out in groups, whether a model writes it in words or figures."""

import re
from collections.abc import Sequence
from itertools import pairwise

from asr_runtime.text.numbers import BELOW_HUNDRED, DIGITS, ONES, REPEATS, TENS
from asr_runtime.text.scripts import letters
from asr_runtime.text.words import TimedWord, Words, texts_of

VALUES = BELOW_HUNDRED | DIGITS
# Digits, perhaps after a code's letters. No more can follow a price, a share or a time of day.
GROUPS = re.compile(r"\s*[(+]?[A-Z]*[\d().,-]*\d\)?[.,\u2026-]*")


def digits_of(words: Sequence[TimedWord]) -> str:
    return "".join(_digits_by_word(words))


def ends_in_number(words: Sequence[TimedWord]) -> bool:
    if not words:
        return False
    last = letters(words[-1].text.rpartition("-")[2])
    return last in VALUES or last in REPEATS or bool(GROUPS.fullmatch(words[-1].text))


def after_digits(known: str, words: Words) -> Words | None:
    """What follows those digits, even in the middle of a figure. None if the words have others."""
    for at, digits in enumerate(_digits_by_word(words)):
        if not digits or len(digits) < len(known):
            if not known.startswith(digits):
                return None
            known = known[len(digits) :]
        elif digits == known:
            return words[at + 1 :]
        else:
            places = [digit.start() for digit in re.finditer(r"\d", words[at].text)]
            if not digits.startswith(known) or len(places) < len(digits):
                return None
            rest = words[at]._replace(text=f" {words[at].text[places[len(known)] :]}", spelling=())
            return rest, *words[at + 1 :]
    return None


def _digits_by_word(words: Sequence[TimedWord]) -> list[str]:
    parts = [re.findall(r"\d|[^\W\d]+", text.lower()) for text in texts_of(words)]
    found = [""] * len(words)
    said = [(at, part) for at, own in enumerate(parts) for part in own]
    for (at, part), (_, following) in pairwise([*said, (0, "")]):
        digits = part if part.isdigit() else str(VALUES.get(part, ""))
        found[at] += digits[0] if part in TENS and following in ONES else digits
    return found
