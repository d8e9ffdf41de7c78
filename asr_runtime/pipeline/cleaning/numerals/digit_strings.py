"""Reads numbers that are said digit by digit, such as telephone, card and postal numbers."""

from collections.abc import Sequence

from asr_runtime.pipeline.cleaning.numerals.context import (
    CURRENCIES,
    FUNCTION_WORDS,
    MEASURES,
    PLURALS,
    counts_something,
)
from asr_runtime.pipeline.cleaning.numerals.phrases import Phrase
from asr_runtime.pipeline.cleaning.tokens import Form
from asr_runtime.text import numbers
from asr_runtime.text.scripts import word_set

FEWEST_DIGITS = 3  # Two are usually an estimate: "two three days".
LABELS = word_set(
    "number code zip postcode pin phone telephone mobile dial call extension card account address "
    "room flight route reference id digits ending"
)
COUNTS = ("012345678910", "9876543210")


def digit_string(groups: Sequence[Phrase]) -> list[Form]:
    """Each group is all digits, and gets a figure of its own."""
    first, last = groups[0], groups[-1]
    texts = [numbers.digits(group.said) or "" for group in groups]
    whole = "".join(texts)
    if len(whole) < FEWEST_DIGITS or any(map(is_exclamation, groups)):
        return []
    if last.after() in (*CURRENCIES, "percent", "per"):
        return []
    if last.said[-1] in numbers.OH and last.after() not in FUNCTION_WORDS - {"i"}:
        return []  # "Four five five oh wait".
    is_counted = last.after().removesuffix("s") in MEASURES | {"time"} and counts_something(last)
    if len(whole) < 5 and (is_counted or (whole in COUNTS[0] and last.after() in PLURALS)):
        return []  # "Call two three four times a day".
    if not first.is_soon_after(LABELS) and _may_be_something_else(groups, whole):
        return []
    return [figure for group in groups for figure in _figures(group)]


def is_exclamation(phrase: Phrase) -> bool:
    return all(word in numbers.OH for word in phrase.said)


def _may_be_something_else(groups: Sequence[Phrase], whole: str) -> bool:
    said = groups[0].said
    is_counting = any(whole in count for count in COUNTS)
    is_stammer = len(set(whole)) <= 2 and "0" not in whole and len(whole) == FEWEST_DIGITS
    is_list = len(groups) == len(whole) and "0" not in whole
    is_time = len(whole) == FEWEST_DIGITS and numbers.pair(said) is not None  # "Nine oh five".
    is_estimate = len(whole) < 5 and counts_something(groups[-1])
    opens_with_oh = said[0] in numbers.OH and len(whole) < 7
    return is_counting or is_stammer or is_list or is_time or is_estimate or opens_with_oh


def _figures(group: Phrase) -> list[Form]:
    """Hyphens make groups too: "five-five-five one-two-one-two"."""
    places = range(group.start, group.stop)
    if all(len(group.token(at).pieces) > 1 for at in places):
        return [Form(at, at + 1, numbers.digits(group.token(at).pieces) or "") for at in places]
    return [group.figure(numbers.digits(group.said) or "")]
