"""Reads years, days of the month and times of day, where their context marks them."""

from collections.abc import Collection

from asr_runtime.pipeline.cleaning.numerals.context import (
    CURRENCIES,
    FUNCTION_WORDS,
    POSSESSIVES,
    counts_something,
)
from asr_runtime.pipeline.cleaning.numerals.phrases import Phrase
from asr_runtime.text import numbers
from asr_runtime.text.scripts import word_set

MONTHS = word_set("january february april june july august september october november december")
CAPITALISED_MONTHS = ("March", "May")  # In lower case they are verbs.
BEFORE_YEARS = word_set("in since during year circa early late mid fiscal spring summer autumn")
BEFORE_YEARS_OR_PRICES = word_set("from by until till before after between through the")
PARTS_OF_YEARS = word_set(
    "spring summer autumn fall winter start beginning middle end half quarter class as"
)
ERAS = word_set("ad a.d bc b.c bce")
PRICE_ENDINGS = (50, 95, 99)
OF_PRICES = word_set(
    "price prices priced cost costs fare fee rate stock shares up down rose fell dropped raised "
    "reduced cut pay paid bought sold"
)
NEAR_YEARS = range(-5, 6)
BEFORE_FAMILIAR_YEARS = {""} | word_set(
    "for of to versus vs than with and our full the over into throughout from until before after"
)
NOT_AFTER_YEARS = word_set("vision hindsight split hours minutes people times each")
BEFORE_HOURS = word_set("from until till before after between")
OF_HOURS = word_set(
    "open opens closed closes train bus flight leaves departs arrives starts begins today tonight "
    "tomorrow daily meeting dinner shift"
)
HALVES_OF_DAY = word_set("am a.m pm p.m")
PARTS_OF_DAY = word_set("morning afternoon evening")


def year(phrase: Phrase, known: Collection[int], *, follows_date: bool) -> str | None:
    """Said in two halves. "Two thousand and five" is written as any other number is."""
    said = phrase.said
    if len(said) == 2 and said[1] in numbers.DECADES:
        century = numbers.BELOW_HUNDRED.get(said[0], 0)
        return f"{century}{numbers.DECADES[said[1]]}s" if 13 <= century <= 20 else None
    century, rest = numbers.pair(said) or (0, 0)
    following = phrase.after()
    if not 10 <= century <= 20 or following in (*CURRENCIES, "percent", "per", "cents", "pounds"):
        return None
    if following in ERAS or phrase.before() == "year":
        return f"{century}{rest:02}"
    is_time = century <= 12 and rest < 60
    is_estimate = rest == century + 1 or (century < rest <= 2 * century and rest % 5 == 0)
    if is_time or (is_estimate and (century < 19 or counts_something(phrase))):
        return None  # "In twenty thirty minutes".
    is_marked = (
        follows_date
        or phrase.before() in BEFORE_YEARS
        or _is_month(phrase, phrase.start - 1)
        or (
            phrase.before() == "of"
            and (phrase.before(2) in PARTS_OF_YEARS or _is_month(phrase, phrase.start - 2))
        )
    )
    is_likely = century >= 18 and phrase.before() in BEFORE_YEARS_OR_PRICES
    # A recording that has one year in figures has those near it so too.
    is_familiar = any(100 * century + rest + step in known for step in NEAR_YEARS)
    is_familiar = is_familiar and phrase.before() in BEFORE_FAMILIAR_YEARS
    is_familiar = is_familiar and following not in NOT_AFTER_YEARS
    may_be_price = rest in PRICE_ENDINGS or phrase.is_soon_after(OF_PRICES)
    may_be_hour = _may_be_hour(phrase) and (
        phrase.is_soon_after(OF_HOURS)
        or phrase.before() == "at"
        or (rest % 15 == 0 and phrase.before() in BEFORE_HOURS and not is_familiar)
    )
    is_year = is_marked or ((is_likely or is_familiar) and not (may_be_price or may_be_hour))
    return f"{century}{rest:02}" if is_year else None


def may_be_hours(first: Phrase, last: Phrase) -> bool:
    """The ends of a range, such as "from eighteen thirty until twenty thirty"."""
    is_marked = first.before() in BEFORE_YEARS or first.is_soon_after(word_set("years war"))
    is_one_century = first.said[0] == last.said[0] and not first.is_soon_after(OF_HOURS)
    return _may_be_hour(first) and _may_be_hour(last) and not (is_marked or is_one_century)


def _may_be_hour(phrase: Phrase) -> bool:
    hour, minutes = numbers.pair(phrase.said) or (24, 0)
    return hour < 24 and minutes < 60 and minutes % 5 == 0


def day(phrase: Phrase) -> str | None:
    value = numbers.ordinal(phrase.said)
    if not value or value > 31:
        return None
    if phrase.after() == "of" and phrase.after(2) and _is_month(phrase, phrase.stop + 1):
        return _suffixed(value)
    distance = 2 if phrase.before() == "the" else 1
    if not phrase.before(distance) or not _is_month(phrase, phrase.start - distance):
        return None
    # Not "in May first responders came".
    stands_alone = phrase.after() in FUNCTION_WORDS or phrase.token(phrase.stop).is_number
    return _suffixed(value) if stands_alone or phrase.before(distance + 1) == "on" else None


def rank(phrase: Phrase) -> str | None:
    """An ordinal of two words, or a century. Those of one word are mostly prose."""
    value, following = numbers.ordinal(phrase.said), phrase.after()
    if not value or value < 10:
        return None
    if following in ("century", "centuries"):
        return _suffixed(value)
    if len(phrase.said) == 1 or phrase.before() not in ("the", *POSSESSIVES):
        return None
    is_length = phrase.said[-1] == "second" and following not in FUNCTION_WORDS
    is_count = phrase.stop - phrase.start > 1 and following != "of" and counts_something(phrase)
    if is_length or is_count:
        return None  # "The thirty second call", "the twenty first graders".
    return _suffixed(value)


def clock(phrase: Phrase) -> str | None:
    hour, minutes = numbers.pair(phrase.said) or (numbers.below_hundred(phrase.said), None)
    if not hour or hour > 12 or (minutes or 0) >= 60:
        return None
    marker = phrase.after()
    if marker in ("a", "p") and phrase.after(2) == "m":
        marker += ".m"
    is_verb = marker == "am" and (
        phrase.after(2) == "i" or (hour == 1 and phrase.before() in ("which", "what", "for"))
    )
    if is_verb:
        return None
    if minutes is None:
        return str(hour) if marker in HALVES_OF_DAY or marker == "o'clock" else None
    is_in_day = (marker, phrase.after(2)) == ("in", "the") and phrase.after(3) in PARTS_OF_DAY
    if marker in HALVES_OF_DAY or (is_in_day and phrase.before() == "at"):
        return f"{hour}:{minutes:02}"
    return None


def is_written_date(phrase: Phrase) -> bool:
    """A day that is in figures already."""
    return phrase.said[0][0].isdigit() and _is_month(phrase, phrase.start - 1)


def _is_month(phrase: Phrase, at: int) -> bool:
    token = phrase.token(at)
    return (token.key in MONTHS or token.bare in CAPITALISED_MONTHS) and (
        at >= phrase.stop or token.closing in ("", ",")
    )


def _suffixed(value: int) -> str:
    last = 0 if 11 <= value <= 13 else value % 10
    return str(value) + {1: "st", 2: "nd", 3: "rd"}.get(last, "th")
