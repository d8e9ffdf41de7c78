"""Reads counts, decimals, percentages and sums of money."""

from typing import NamedTuple

from asr_runtime.pipeline.cleaning.numerals.context import (
    CURRENCIES,
    FUNCTION_WORDS,
    MEASURES,
    POSSESSIVES,
    counts_something,
)
from asr_runtime.pipeline.cleaning.numerals.phrases import Phrase
from asr_runtime.pipeline.cleaning.tokens import Form
from asr_runtime.text import numbers
from asr_runtime.text.numbers import NUMBER_WORDS
from asr_runtime.text.scripts import word_set

SMALLEST_FIGURE = 10  # Without a unit, as most style guides have it.
# After other words, "point" may be a noun: "at that point five percent left".
BEFORE_BARE_POINT = {""} | word_set(
    "about around at by to of from up down only just than is was were and or rose fell grew"
)
BEFORE_AGES = word_set("was were am is turned age aged")
PERSONS = word_set("i you he she we they")
IN_A_NUMBER = word_set("half quarter past dollar euro pound score")  # "A dollar fifty".


class Amount(NamedTuple):
    figures: list[Form]
    value: float
    unit: str = ""
    is_small: bool = False  # On its own, it would stay in words.


def amount(phrase: Phrase) -> Amount | None:
    if _is_in_doubt(phrase):
        return None
    said = ("one", *phrase.said[1:]) if phrase.said[0] == "a" else phrase.said
    # "2.5 million" keeps its last word.
    has_scale = phrase.token(phrase.stop - 1).key in numbers.MILLIONS and not any(
        numbers.SCALES.get(word, 0) >= 1000 for word in said[:-1]
    )
    said, scale = (said[:-1], numbers.MILLIONS[said[-1]]) if has_scale else (said, 1)
    if "point" in said:
        text = numbers.decimal(said)
    else:
        text = None if (whole := numbers.cardinal(said)) is None else f"{whole:,}"
    if not text:
        return None
    value, (unit, length) = float(text.replace(",", "")) * scale, _unit(phrase)
    if not unit and (said[0] == "point" or _is_prose(phrase)):
        return None
    if unit in CURRENCIES.values():
        text = unit + text
    elif unit == "%" and has_scale:
        return None
    elif unit == "%":
        text += unit
    elif value < 10_000:
        text = text.replace(",", "")  # It may be a year.
    figures = [phrase.figure(text, length)]
    if has_scale:
        last = phrase.stop - 1
        word = Form(last, phrase.stop + length, phrase.token(last).bare)
        figures = [Form(phrase.start, last, text), word]
    return Amount(figures, value, unit, not unit and value < SMALLEST_FIGURE and "." not in text)


def with_cents(whole: Amount, cents: Amount) -> Amount | None:
    first, *others = whole.figures
    if others or "." in first.text + cents.figures[0].text or cents.value >= 100:
        return None
    text = f"{first.text}.{cents.value:02.0f}"
    return whole._replace(figures=[Form(first.start, cents.figures[0].stop + 1, text)])


def _unit(phrase: Phrase) -> tuple[str, int]:
    """With the number of words that its sign replaces."""
    following = phrase.after()
    if following == "percent":
        return "%", 1
    if (following, phrase.after(2)) == ("per", "cent"):
        return "%", 2
    if following in ("cent", "cents") and phrase.before() not in POSSESSIVES:  # "My two cents".
        return "cents", 0
    # Not "two dollar stores".
    is_sum = following.endswith("s") or phrase.before() in ("a", "an")
    is_one = phrase.said == ("one",) and phrase.after(2) in FUNCTION_WORDS
    return (CURRENCIES[following], 1) if following in CURRENCIES and (is_sum or is_one) else ("", 0)


def _is_prose(phrase: Phrase) -> bool:
    """Such as "a hundred times" and "the Ten Commandments"."""
    first = phrase.token(phrase.start)
    is_name = first.bare.istitle() and not phrase.opens_sentence and not first.opening
    return is_name or phrase.said[0] == "a"


def _may_end_clause_early(phrase: Phrase) -> bool:
    """As in "when I was twenty one of my friends died", where "one" may open the next clause."""
    if phrase.stop - phrase.start == 1:  # Its hyphen joins the two.
        return False
    is_age = phrase.before() in BEFORE_AGES and phrase.before(2) not in ("there", "it", "that")
    if phrase.after() == "of":
        return is_age or phrase.said[-1] == "one"
    if phrase.after().removesuffix("s") in MEASURES or phrase.after() in ("percent", "per"):
        return False
    return is_age and phrase.before(2) in PERSONS and counts_something(phrase)


def _is_in_doubt(phrase: Phrase) -> bool:
    """Whether a word at its edge may belong with its neighbour, or the neighbour with it."""
    said, before, after = phrase.said, phrase.before(), phrase.after()
    if before in IN_A_NUMBER or ("-" in before and before.split("-")[-1] in NUMBER_WORDS):
        return True
    if after == "and" and phrase.after(3) in ("half", "quarter", "third"):
        return True
    if after and phrase.token(phrase.stop).pieces[0] in NUMBER_WORDS:
        # "Twenty one-dollar bills" are twenty things, but "twenty one-year-old" may be an age.
        return not phrase.after(2).endswith("s") or phrase.after(2) in FUNCTION_WORDS
    if after in MEASURES and phrase.stop - phrase.start > 1 and before not in ("a", "an"):
        return "point" not in said  # "Twenty one dollar bills".
    if len(said) == 2 and said[0] in numbers.TENS and _may_end_clause_early(phrase):
        return True
    if said[0] == "point":
        return before not in BEFORE_BARE_POINT
    if said[:2] == ("one", "point") and before == "at":
        return True
    if said[0] == "a":  # The article may be needed: "a hundred percent rise", "half of a million".
        is_round = len(said) == 2 and said[1] in numbers.MILLIONS
        return is_round or after in ("percent", "per") or phrase.before(2) in ("half", "quarter")
    if "and" in said and before == "between":
        return after != "and"
    # "I paid two hundred and one of them broke".
    is_pronoun = after == "of" or not (after in FUNCTION_WORDS or counts_something(phrase))
    return said[-2:] == ("and", "one") and is_pronoun
